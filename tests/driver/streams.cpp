#include <algorithm>
#include <chrono>
#include <deque>
#include <ranges>
#include <thread>
#include <utility>

#include "calls.hpp"
#include "machine.hpp"

namespace simulated {

/// Runs a stream's work in order, on a thread that lasts while there is any.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  std::shared_future<void> add(Points after, std::function<void()> work) {
    std::packaged_task<void()> step{[after = std::move(after), work = std::move(work)]() mutable {
      for (const auto& point : std::exchange(after, {})) point.wait();
      if (work && !machine().faulted) work();
    }};
    auto done = step.get_future().share();
    const std::scoped_lock lock{mutex_};
    steps_.push_back(std::move(step));
    if (!std::exchange(running_, true)) std::thread{[self = shared_from_this()] { self->drain(); }}.detach();
    return done;
  }

 private:
  void drain() {
    std::unique_lock lock{mutex_};
    while (!steps_.empty()) {
      auto step = std::move(steps_.front());
      steps_.pop_front();
      lock.unlock();
      step();
      lock.lock();
    }
    running_ = false;
  }

  std::mutex mutex_;
  std::deque<std::packaged_task<void()>> steps_;
  bool running_ = false;
};

namespace {

bool reached(const std::shared_future<void>& point) {
  return point.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
}

void append(Points& to, const Points& more) {
  std::ranges::remove_copy_if(more, std::back_inserter(to), reached);
}

bool blocking(const CUstream_st& stream) { return (stream.flags & CU_STREAM_NON_BLOCKING) == 0; }

/// What work queued on `stream` now would come after.
Points predecessors(const CUstream_st& stream) {
  Points points;
  append(points, stream.end);
  if (&stream != &stream.context->legacy) {
    if (blocking(stream)) append(points, stream.context->legacy.end);
    return points;
  }
  for (const CUstream_st* other : machine().streams.all() | std::views::keys) {
    if (other->context == stream.context && blocking(*other)) append(points, other->end);
  }
  return points;
}

}  // namespace

CUstream_st& stream_of(CUstream handle) {
  return handle == nullptr || handle == CU_STREAM_LEGACY ? current().legacy : machine().streams[handle];
}

void enqueue(CUstream handle, std::function<void()> work, Points also) {
  CUstream_st& stream = stream_of(handle);
  if (&stream == &stream.context->legacy) disturb_capture(false);
  if (!stream.lane) stream.lane = std::make_shared<Lane>();
  append(also, predecessors(stream));
  stream.end = {stream.lane->add(std::move(also), std::move(work))};
}

Points end_of(CUcontext context) {
  Points points;
  std::erase_if(machine().orphans, reached);
  append(points, machine().orphans);
  for (const CUctx_st* owner : machine().contexts.all() | std::views::keys) {
    if (context == nullptr || owner == context) append(points, owner->legacy.end);
  }
  for (const CUstream_st* stream : machine().streams.all() | std::views::keys) {
    if (context == nullptr || stream->context == context) append(points, stream->end);
  }
  return points;
}

void wait(const Points& points) {
  const Points copy = points;  // NOLINT(performance-unnecessary-copy-initialization): the lock is let go.
  machine().mutex.unlock();
  for (const auto& point : copy) point.wait();
  machine().mutex.lock();
  require(!machine().faulted, CUDA_ERROR_ASSERT);
}

void StreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  *stream = machine().streams.add(&current(), flags, current_green());
}

void StreamDestroy(CUstream stream) {
  append(machine().orphans, machine().streams[stream].end);
  machine().streams.remove(stream);
}

void StreamGetCtx(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  *context = stream_of(stream).context;
  *green = stream_of(stream).green;
}

void StreamGetFlags(CUstream stream, unsigned* flags) { *flags = stream_of(stream).flags; }

void StreamQuery(CUstream stream) {
  require(std::ranges::all_of(stream_of(stream).end, reached), CUDA_ERROR_NOT_READY);
}

void StreamSynchronize(CUstream stream) { wait(stream_of(stream).end); }

void StreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  enqueue(stream, {}, machine().events[event].points);
}

void LaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  enqueue(stream, [=] { function(data); });
}

void EventCreate(CUevent* event, unsigned /*flags*/) { *event = machine().events.add(&current()); }
void EventDestroy(CUevent event) { machine().events.remove(event); }

void EventRecord(CUevent event, CUstream handle) {
  CUstream_st& stream = stream_of(handle);
  require(machine().events[event].context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  event->points = stream.end = predecessors(stream);
}

void EventQuery(CUevent event) {
  require(std::ranges::all_of(machine().events[event].points, reached), CUDA_ERROR_NOT_READY);
}

void EventSynchronize(CUevent event) { wait(machine().events[event].points); }

void EventElapsedTime(float* /*milliseconds*/, CUevent /*start*/, CUevent /*end*/) {
  throw Status{CUDA_ERROR_NOT_SUPPORTED};  // No figure comes from the simulator.
}

}  // namespace simulated
