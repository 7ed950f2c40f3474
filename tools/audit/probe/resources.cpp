#include "audit/probe/resources.hpp"

#include <algorithm>
#include <isoctx/detail/immortal.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <tuple>

#include "audit/probe/contexts.hpp"
#include "audit/probe/recorder.hpp"
#include "audit/probe/stalls.hpp"

namespace isoctx::audit {
namespace {

constexpr std::string_view reset_call = "cudaDeviceReset";

struct Made {
  std::string_view noun;
  std::size_t bytes;
  Thread maker;
  CUcontext context;
};

struct Resources {
  std::shared_mutex mutex;
  std::map<const void*, Made> by_address;
  std::set<Thread> robbed;  ///< By a reset, and not heard of since.
  std::atomic<bool> any_robbed = false;
};

Resources& resources() { return detail::immortal<Resources>(); }

std::optional<Made> find_made(const void* address) {
  const std::shared_lock lock{resources().mutex};
  const auto after = resources().by_address.upper_bound(address);
  if (after == resources().by_address.begin()) return std::nullopt;
  const auto& [start, made] = *std::prev(after);
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
  return offset == 0 || offset < made.bytes ? std::optional{made} : std::nullopt;
}

}  // namespace

void note_made(std::string_view noun, const void* address, std::size_t bytes) {
  const std::scoped_lock lock{resources().mutex};
  resources().by_address.insert_or_assign(address, Made{noun, bytes, Thread::current(), current_context()});
}

void note_use(const void* address) {
  const auto made = address != nullptr ? find_made(address) : std::nullopt;
  if (!made || made->maker == Thread::current()) return;
  // A launch-bound thread uses the same few in every call, which is news only after some thread has ended.
  thread_local std::array<std::tuple<const char*, std::size_t, std::size_t>, 16> recent{};
  const std::tuple use{made->noun.data(), made->maker.number(), Thread::ended_so_far()};
  if (std::ranges::count(recent, use) != 0) return;
  std::shift_right(recent.begin(), recent.end(), 1);
  recent.front() = use;

  const bool orphaned = made->maker.ended() && made->maker.number() != 0;
  observe(Topic::handed, made->noun, [&](Observation& seen) {
    add_caller(seen);
    seen.threads.set(made->maker.number());
    seen.count += orphaned ? 1 : 0;
  });
}

void note_released(const void* address) {
  note_use(address);
  const std::scoped_lock lock{resources().mutex};
  resources().by_address.erase(address);
}

bool exists(const void* handle) { return find_made(handle).has_value(); }

void note_reset(CUcontext context) {
  std::set<Thread> victims = threads_with_work(context);
  const std::scoped_lock lock{resources().mutex};
  std::erase_if(resources().by_address, [&](const auto& entry) {
    if (entry.second.context == context) victims.insert(entry.second.maker);
    return entry.second.context == context;
  });
  std::erase_if(victims, [](Thread thread) { return thread == Thread::current() || thread.ended(); });
  if (victims.empty()) return;

  const bool by_main = Thread::current().number() == 0;
  observe(Topic::reset, reset_call, [&](Observation& seen) {
    add_caller(seen);
    for (const Thread victim : victims)
      seen.threads[victim.number()] = seen.threads[victim.number()] || !by_main;
  });
  resources().robbed.merge(victims);
  resources().any_robbed = true;
}

void note_going_on() {
  if (!resources().any_robbed) return;
  const std::scoped_lock lock{resources().mutex};
  std::erase_if(resources().robbed, [](Thread thread) { return thread.ended(); });
  if (resources().robbed.erase(Thread::current()) != 0) {
    observe(Topic::reset, reset_call,
            [](Observation& seen) { seen.threads.set(Thread::current().number()); });
  }
  resources().any_robbed = !resources().robbed.empty();
}

}  // namespace isoctx::audit
