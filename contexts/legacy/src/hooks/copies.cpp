// Copies and fills. In a compartment, those of the default stream are queued on the domain's own.

#include <isoctx/detail/pointer_facts.hpp>

#include "hooks/dispatch.hpp"
#include "run_options.hpp"

namespace isoctx::hooks {
inline namespace handlers {

template <class Id>
struct Twin;

#define ISOCTX_TWIN(Name, suffix, since, per_thread) \
  template <>                                        \
  struct Twin<cu::Name##suffix> : std::type_identity<cu::Name##Async##suffix> {};
ISOCTX_BLOCKING_COPY_CALLS(ISOCTX_TWIN)
ISOCTX_TWIN(MemcpyDtoD, _v2, , )
#undef ISOCTX_TWIN

// clang-format off
template <> struct Twin<cu::Memcpy2DUnaligned_v2> : std::type_identity<cu::Memcpy2DAsync_v2> {};
template <> struct Twin<cu::MemsetD8_v2> : std::type_identity<cu::MemsetD8Async> {};
template <> struct Twin<cu::MemsetD16_v2> : std::type_identity<cu::MemsetD16Async> {};
template <> struct Twin<cu::MemsetD32_v2> : std::type_identity<cu::MemsetD32Async> {};
template <> struct Twin<cu::MemsetD2D8_v2> : std::type_identity<cu::MemsetD2D8Async> {};
template <> struct Twin<cu::MemsetD2D16_v2> : std::type_identity<cu::MemsetD2D16Async> {};
template <> struct Twin<cu::MemsetD2D32_v2> : std::type_identity<cu::MemsetD2D32Async> {};
// clang-format on

/// The runtime names primary contexts in a peer copy.
template <class T>
T in_own_context(T argument) {
  if constexpr (std::same_as<T, CUcontext>) {
    return own_context(argument);
  } else {
    return argument;
  }
}

/// A copy to pageable memory keeps the context's staging buffer from other threads while it waits for its
/// stream, so that wait comes first. The call would not have returned before the copy's end in any case.
void wait_before_staging(auto destination, CUstream stream) {
  const auto* address = reinterpret_cast<const void*>(destination);  // NOLINT(performance-no-int-to-ptr)
  if (detail::facts_of(address).type == 0 && !detail::capturing(stream))
    detail::driver().StreamSynchronize(stream);
}

template <ISOCTX_AMONG(ISOCTX_ASYNC_COPY_CALLS) Id>
CUresult on(const Hosted<Id>& call, auto first, auto... rest) {
  if constexpr (OneOf<Id, cu::MemcpyAsync, cu::MemcpyDtoHAsync_v2>) {
    if (call.has_neighbours()) wait_before_staging(first, std::get<CUstream>(std::tuple{rest...}));
  }
  const CUresult status = call(first, in_own_context(rest)...);
  call.tenant.inheritance().note_write(destination(first));
  return status;
}

/// Waits for the virtual GPU whose memory `argument` names, if that is not the caller's, and says whether it
/// did.
template <class T>
bool wait_for_other_gpu(const Tenant& caller, T argument) {
  if constexpr (PitchedCopy<std::remove_pointer_t<T>>) {
    const bool from_other = wait_for_other_gpu(caller, source(argument));
    return wait_for_other_gpu(caller, destination(argument)) || from_other;
  } else if constexpr (std::same_as<T, CUdeviceptr>) {
    const auto holding = ledger().find(detail::pointer(argument));
    const auto owner = holding && holding->kind == Kind::device_memory ? holding->owner.lock() : nullptr;
    if (!owner || Tenant::of(*owner).virtual_gpu == caller.virtual_gpu) return false;
    owner->synchronize();
    return true;
  } else {
    return false;
  }
}

/// Waits for the other devices, real or virtual, that a copy may involve, and says whether there are any.
template <class Id>
bool wait_for_other_devices(const Hosted<Id>& call, auto... arguments) {
  const Residence* residence = Residence::of_this_thread();
  if (residence == nullptr) return false;
  bool any = call.has_neighbours() && residence->synchronize_devices_but(call.domain());
  if (run_options().gpus > 0) ((any |= wait_for_other_gpu(call.tenant, arguments)), ...);
  return any;
}

template <class Id>
CUresult copy_on(const Hosted<Id>& call, CUstream stream, auto first, auto... rest) {
  // A copy between devices comes after the work of both, and before their later work.
  constexpr bool may_cross = OneOf<Id, cu::Memcpy, cu::Memcpy2D_v2, cu::Memcpy2DUnaligned_v2, cu::Memcpy3D_v2,
                                   cu::Memcpy3DPeer, cu::MemcpyDtoD_v2, cu::MemcpyPeer>;
  const bool crosses = may_cross && wait_for_other_devices(call, first, rest...);
  if (!call.has_neighbours()) {
    const CUresult status = call(first, in_own_context(rest)...);
    return crosses && status == CUDA_SUCCESS ? direct<cu::StreamSynchronize>(stream) : status;
  }
  if constexpr (requires { typename Twin<Id>::type; }) {
    constexpr bool within_device = OneOf<Id ISOCTX_DEVICE_COPY_CALLS(ISOCTX_AND_ID)>;
    if (!within_device) detail::driver().StreamSynchronize(stream);  // See wait_before_staging.
    check(direct<typename Twin<Id>::type>(first, rest..., stream), Id::name);
    if constexpr (within_device) {
      if (!crosses && detail::facts_of(detail::pointer(first)).type != CU_MEMORYTYPE_HOST)
        return CUDA_SUCCESS;
    }
    return direct<cu::StreamSynchronize>(stream);
  } else {
    detail::driver().StreamSynchronize(stream);
    check(direct<Id, Form::per_thread>(first, rest...), Id::name);
    return direct<cu::StreamSynchronize>(CU_STREAM_PER_THREAD);
  }
}

template <ISOCTX_AMONG(ISOCTX_DEFAULT_STREAM_COPY_CALLS) Id>
CUresult on(const Hosted<Id>& call, auto first, auto... rest) {
  const CUresult status = copy_on(call, Turn{call.tenant, call.spelt_out()}.stream(), first, rest...);
  call.tenant.inheritance().note_write(destination(first));
  return status;
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_ASYNC_COPY_CALLS(ISOCTX_HOOK)
ISOCTX_DEFAULT_STREAM_COPY_CALLS(ISOCTX_HOOK)
