// Streams and events, and the calls that need nothing but their turn on a stream.

#include <isoctx/activation.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>

#include "hooks/dispatch.hpp"

namespace isoctx::hooks {
inline namespace handlers {

template <ISOCTX_AMONG(ISOCTX_QUEUE_CALLS) Id>
CUresult on(const Hosted<Id>& call, auto first, auto... rest) {
  const CUresult status = call(first, rest...);
  if constexpr (std::same_as<decltype(first), CUevent>) {
    const auto holding = status != CUDA_SUCCESS ? ledger().find(first) : std::nullopt;
    if (const auto owner = holding ? holding->owner.lock() : nullptr) {
      require_same_context(call.tenant, *owner, "an event");
    }
  }
  return status;
}

template <ISOCTX_AMONG(ISOCTX_INQUIRY_CALLS) Id>
CUresult on(const Hosted<Id>& call, auto... args) {
  return call(args...);
}

/// The legacy stream is busy while any blocking stream is, but not the other way round.
template <OneOf<cu::StreamQuery, cu::StreamSynchronize> Id>
CUresult on(const Hosted<Id>& call, CUstream stream) {
  if (!call.has_neighbours() || stream != resolve(call.domain(), CU_STREAM_LEGACY)) return call(stream);
  return call(Turn{call.tenant, CU_STREAM_LEGACY}.stream());
}

template <OneOf<cu::StreamCreate, cu::StreamCreateWithPriority> Id>
CUresult on(const Hosted<Id>& call, CUstream* stream, unsigned flags, auto... priority) {
  const auto made = [&] { return Resource{Kind::stream, *stream}; };
  // Such a stream may outlive the thread, and so its partition.
  if (!call.has_neighbours() || stream == nullptr || call.for_all_threads()) {
    return call.record(call(stream, flags, priority...), made);
  }
  *stream = detail::stream_order(call.domain())->create(flags, (0 + ... + priority));
  return call.record(CUDA_SUCCESS, made);
}

CUresult on(const Call<cu::StreamDestroy_v2>& call, CUstream stream) {
  if (graveyard().has(Kind::stream, stream)) return CUDA_SUCCESS;
  const auto holding = ledger().remove(Kind::stream, stream);
  // Domains watch every stream that they have used, wherever it was made.
  CUcontext context = nullptr;
  CUgreenCtx green = nullptr;
  const detail::Driver* driver = detail::loaded_driver();
  if (driver != nullptr && driver->StreamGetCtx.unchecked(stream, &context, &green) == CUDA_SUCCESS) {
    if (const auto native = detail::NativeContext::find(context)) {
      const detail::NativeScope current{context};
      const detail::RelaxedCapture relaxed;
      native->neighbourhood().forget(stream);
    }
  }
  return call(stream);
}

CUresult on(const Hosted<cu::EventCreate>& call, CUevent* event, unsigned flags) {
  return call.record(call(event, flags), [&] { return Resource{Kind::event, *event}; });
}

CUresult on(const Call<cu::EventDestroy_v2>& call, CUevent event) {
  return pass_release(call, Kind::event, event);
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_QUEUE_CALLS(ISOCTX_HOOK)
ISOCTX_INQUIRY_CALLS(ISOCTX_HOOK)
ISOCTX_STREAM_CALLS(ISOCTX_HOOK)
