#include "audit/probe/recorder.hpp"

#include <execinfo.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <isoctx/detail/immortal.hpp>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "interpose/objects.hpp"

namespace isoctx::audit {
namespace {

/// Null in a process that has outlived the audit.
Journal* map_journal() {
  const char* path = std::getenv(journal_variable);
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  void* mapped = mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  return mapped != MAP_FAILED ? static_cast<Journal*>(mapped) : nullptr;
}

struct Recorder {
  Journal* journal = map_journal();
  std::mutex mutex;
  std::map<std::pair<Topic, std::string>, Observation*> begun;
};

std::atomic<std::size_t> ended_threads = 0;

struct Living {
  std::mutex mutex;
  std::set<std::uint32_t> serials;
};

/// Lists a thread among the living for as long as it lasts.
class Presence {
 public:
  explicit Presence(std::uint32_t serial) : serial_{serial} {
    const std::scoped_lock lock{living_.mutex};
    living_.serials.insert(serial_);
  }
  ~Presence() {
    const std::scoped_lock lock{living_.mutex};
    living_.serials.erase(serial_);
    ++ended_threads;
  }
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;

 private:
  Living& living_ = detail::immortal<Living>();
  std::uint32_t serial_;
};

Site call_site() {
  std::array<void*, 48> frames{};
  const auto depth = static_cast<std::size_t>(backtrace(frames.data(), frames.size()));
  Site site{};
  std::size_t kept = 0;
  const void* chosen = nullptr;
  for (void* frame : std::span{frames}.first(depth)) {
    const hooks::Object object = hooks::object_at(frame);
    const std::string_view file = object.file_name();
    if (object.start == nullptr || object.is_vendor() || file.starts_with("libcudart") ||
        file.starts_with("libisoctx")) {
      continue;
    }
    if (chosen == nullptr) {
      chosen = object.start;
      std::error_code ignored;
      site.object.assign(
          std::filesystem::canonical(file.empty() ? "/proc/self/exe" : object.path, ignored).native());
    }
    // One byte back from the return address is inside the call.
    if (object.start == chosen && kept < site.offsets.size()) {
      site.offsets.at(kept++) = reinterpret_cast<std::uintptr_t>(frame) - object.load_bias - 1;
    }
  }
  return site;
}

}  // namespace

Thread Thread::current() {
  static std::atomic<std::uint32_t> workers = 0;
  thread_local const std::uint32_t serial = gettid() == getpid() ? 0 : ++workers;
  thread_local const Presence presence{serial};
  return Thread{serial};
}

std::size_t Thread::ended_so_far() noexcept { return ended_threads; }

bool Thread::ended() const {
  auto& [mutex, serials] = detail::immortal<Living>();
  const std::scoped_lock lock{mutex};
  return !serials.contains(serial_);
}

void observe(Topic topic, std::string_view symbol, const std::function<void(Observation&)>& change) {
  auto& [journal, mutex, begun] = detail::immortal<Recorder>();
  if (journal == nullptr) return;
  const std::scoped_lock lock{mutex};
  auto known = begun.find({topic, std::string{symbol}});
  if (known == begun.end()) {
    const std::size_t slot = journal->claimed++;
    if (slot >= journal->observations.size()) return;
    known = begun.emplace(std::pair{topic, symbol}, &journal->observations.at(slot)).first;
    known->second->topic = topic;
    known->second->symbol.assign(symbol);
  }
  if (change) change(*known->second);
}

void add_caller(Observation& seen) {
  const std::size_t number = Thread::current().number();
  if (seen.threads.test(number) && seen.sites.front().offsets.front() != 0) return;
  seen.threads.set(number);
  const Site site = call_site();
  auto* place = std::ranges::find_if(seen.sites, [&](const Site& other) {
    return other.offsets.front() == 0 || other.offsets == site.offsets;
  });
  if (place != seen.sites.end()) *place = site;
}

}  // namespace isoctx::audit
