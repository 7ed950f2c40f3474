#include <atomic>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/hook_points.hpp>
#include <isoctx/detail/raw_handles.hpp>

namespace isoctx::detail {
namespace {

std::atomic<void (*)(const void*)> handle_watcher = nullptr;

template <class Handle>
Handle announced(Handle handle) {
  if (const auto notice = handle_watcher.load()) notice(handle);
  return handle;
}

}  // namespace

void watch_new_handles(void (*notice)(const void*)) noexcept { handle_watcher = notice; }

void DestroyRaw::operator()(CUevent event) const noexcept {
  clean_up("destroy an event", [&] { driver().EventDestroy(event); });
}

void DestroyRaw::operator()(CUstream stream) const noexcept {
  clean_up("destroy a stream", [&] { driver().StreamDestroy(stream); });
}

RawEvent make_event(unsigned flags) {
  CUevent event = nullptr;
  driver().EventCreate(&event, flags);
  return RawEvent{announced(event)};
}

RawStream make_stream(unsigned flags, int priority) {
  CUstream stream = nullptr;
  driver().StreamCreateWithPriority(&stream, flags, priority);
  return RawStream{announced(stream)};
}

bool reached(CUevent event) {
  const CUresult status = driver().EventQuery.unchecked(event);
  if (status != CUDA_ERROR_NOT_READY) check(status, "cuEventQuery");
  return status == CUDA_SUCCESS;
}

bool capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver().StreamIsCapturing(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void order(CUstream waiter, CUstream leader, const RawEvent& point) {
  driver().EventRecord(point.get(), leader);
  driver().StreamWaitEvent(waiter, point.get(), CU_EVENT_WAIT_DEFAULT);
}

void synchronize(CUstream stream, Wait wait) {
  if (wait == Wait::spin) return driver().StreamSynchronize(stream);
  const RawEvent end = make_event(event_flags(wait));
  driver().EventRecord(end.get(), stream);
  driver().EventSynchronize(end.get());
}

}  // namespace isoctx::detail
