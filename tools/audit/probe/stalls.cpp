#include "audit/probe/stalls.hpp"

#include <algorithm>
#include <chrono>
#include <isoctx/detail/immortal.hpp>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "audit/probe/contexts.hpp"
#include "audit/probe/resources.hpp"
#include "interpose/hook.hpp"

namespace isoctx::audit {
namespace {

using hooks::direct;
namespace cu = hooks::cu;

constexpr const char* default_stream = "the default stream";
constexpr std::chrono::microseconds cost_of_an_idle_wait{15};
constexpr std::size_t most_streams = 64;

std::atomic<int> threads_busy = 0;
std::atomic<int> threads_busy_by_default = 0;

/// The streams on which one thread has work that it has not waited for.
class Backlog {
 public:
  struct All {
    std::mutex mutex;
    std::set<const Backlog*> members;
  };

  Backlog() {
    const std::scoped_lock lock{all_.mutex};
    all_.members.insert(this);
  }
  ~Backlog() {
    clear();
    const std::scoped_lock lock{all_.mutex};
    all_.members.erase(this);
  }
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool has(CUstream stream) const { return std::ranges::count(streams(), stream) != 0; }
  [[nodiscard]] std::span<const CUstream> streams() const { return std::span{streams_}.first(size_); }
  [[nodiscard]] bool others_busy() const { return threads_busy > (empty() ? 0 : 1); }
  [[nodiscard]] bool others_busy_by_default() const {
    return threads_busy_by_default > (has(CU_STREAM_LEGACY) ? 1 : 0);
  }

  void add(CUstream stream) {
    if (has(stream) || size_ == most_streams) return;
    if (empty()) ++threads_busy, context = current_context();
    if (stream == CU_STREAM_LEGACY) ++threads_busy_by_default;
    streams_.at(size_++) = stream;
  }
  void remove(CUstream stream) {
    auto* const found = std::find(streams_.begin(), streams_.begin() + size_, stream);
    if (found == streams_.begin() + size_) return;
    *found = streams_.at(--size_);
    if (empty()) --threads_busy;
    if (stream == CU_STREAM_LEGACY) --threads_busy_by_default;
  }
  void clear() {
    while (!empty()) remove(streams_.front());
  }

  const Thread thread = Thread::current();
  std::atomic<CUcontext> context = nullptr;
  /// Reached when the other threads' work that is ahead of this backlog has ended.
  CUevent marker = nullptr;
  unsigned marker_era = 0;

 private:
  All& all_ = detail::immortal<All>();
  std::array<CUstream, most_streams> streams_{};
  std::atomic<std::size_t> size_ = 0;
};

Backlog& backlog() { return detail::per_thread<Backlog>(); }

void time_loss(const char* call, const std::invocable auto& wait) {
  const auto start = std::chrono::steady_clock::now();
  wait();
  const std::chrono::nanoseconds lost = std::chrono::steady_clock::now() - start;
  if (lost < cost_of_an_idle_wait) return;
  observe(Topic::stall, call, [&](Observation& seen) {
    add_caller(seen);
    ++seen.count;
    seen.nanoseconds += lost.count();
  });
}

void wait_for_marker() {
  if (backlog().marker_era != era()) backlog().marker = nullptr;
  if (backlog().marker == nullptr) return;
  time_loss(default_stream, [] { direct<cu::EventSynchronize>(backlog().marker); });
  direct<cu::EventDestroy_v2>(std::exchange(backlog().marker, nullptr));
}

bool is_blocking(CUstream stream) {
  unsigned flags = 0;
  return direct<cu::StreamGetFlags>(stream, &flags) == CUDA_SUCCESS && (flags & CU_STREAM_NON_BLOCKING) == 0;
}

/// Waits for the thread's own work on all streams, or on those that the legacy stream waits for.
void wait_for_own_work(bool blocking_only) {
  wait_for_marker();
  const std::vector streams(backlog().streams().begin(), backlog().streams().end());
  for (CUstream stream : streams) {
    const bool alive = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD || exists(stream);
    if (alive && blocking_only && !is_blocking(stream)) continue;
    if (alive) direct<cu::StreamSynchronize>(stream);
    backlog().remove(stream);
  }
}

}  // namespace

void before_work(CUstream stream) {
  if (captures() > 0) return;
  const bool may_queue_behind =
      stream == CU_STREAM_LEGACY ? backlog().others_busy() : backlog().others_busy_by_default();
  if (backlog().empty() && may_queue_behind && backlog().marker == nullptr && is_blocking(stream) &&
      direct<cu::EventCreate>(&backlog().marker, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
    direct<cu::EventRecord>(backlog().marker, stream);
    backlog().marker_era = era();
  }
  backlog().add(stream);
}

void before_wait(CUstream stream) {
  if (captures() > 0) return;
  if (stream == CU_STREAM_LEGACY && backlog().others_busy()) {
    wait_for_own_work(true);
    time_loss(default_stream, [] { direct<cu::StreamSynchronize>(CU_STREAM_LEGACY); });
  }
  if (backlog().has(stream)) wait_for_marker();
}

void after_wait(CUstream stream) { backlog().remove(stream); }

void before_context_wait(const char* call) {
  if (captures() > 0) return;
  wait_for_own_work(false);
  if (backlog().others_busy()) time_loss(call, [] { direct<cu::CtxSynchronize>(); });
}

std::set<Thread> threads_with_work(CUcontext context) {
  auto& [mutex, members] = detail::immortal<Backlog::All>();
  const std::scoped_lock lock{mutex};
  std::set<Thread> threads;
  for (const Backlog* member : members) {
    if (!member->empty() && member->context == context) threads.insert(member->thread);
  }
  return threads;
}

std::atomic<int>& captures() {
  static std::atomic<int> count = 0;
  return count;
}

}  // namespace isoctx::audit
