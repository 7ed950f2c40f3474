// Calls on a whole context. Where the program names a primary context, it gets the thread's own.

#include "hooks/dispatch.hpp"
#include "primaries.hpp"

namespace isoctx::hooks {
inline namespace handlers {

/// The driver sees the program's choice first, and refuses a bad one in its own way.
template <OneOf<cu::CtxSetCurrent, cu::CtxPushCurrent_v2> Id>
CUresult on(const Call<Id>& call, CUcontext context) {
  const CUresult status = call(context);
  if (status != CUDA_SUCCESS) return status;
  CUcontext own = stop_on_error([&] { return own_context(context); });
  return own != context ? direct<cu::CtxSetCurrent>(own) : status;
}

/// The runtime resets a context, or sets its flags, only if it takes it for the primary one. Vendors'
/// libraries keep things for each context, and so need the truth. Every launch asks, so this takes a short
/// way.
CUresult enter(const Call<cu::CtxGetCurrent>& call, CUcontext* context) {
  const CUresult status = call(context);
  const Tenant* tenant = status == CUDA_SUCCESS ? tenant_in(*context) : nullptr;
  if (tenant == nullptr || tenant->stands_for == nullptr) return status;
  thread_local const void* programs_call_site = nullptr;
  if (call.caller != programs_call_site && object_at(call.caller).is_vendor()) return status;
  programs_call_site = call.caller;
  *context = tenant->stands_for;
  return status;
}

template <OneOf<cu::CtxSynchronize, cu::CtxSynchronize_v2> Id>
CUresult on(const Hosted<Id>& call, auto... context) {
  if (!(call.tenant.is_named_by(context) && ...)) return call(own_context(context)...);
  if (!call.has_neighbours()) return direct<cu::CtxSynchronize>();
  call.domain().synchronize();
  return CUDA_SUCCESS;
}

template <OneOf<cu::DevicePrimaryCtxReset, cu::DevicePrimaryCtxReset_v2> Id>
CUresult on(const Call<Id>& call, CUdevice device) {
  const auto reset_for_all = [&] {
    const CUresult status = call(device);
    if (status == CUDA_SUCCESS) graveyard().note_reset();
    return status;
  };
  if (Domain* guarded = Domain::current(); guarded != nullptr && guarded->device().handle == device) {
    if (guarded->compartment() == nullptr) return reset_for_all();
    Tenant::of(*guarded).reset();
  } else if (Residence* residence = Residence::of_this_thread()) {
    residence->reset(device);
  } else {
    return reset_for_all();
  }
  return CUDA_SUCCESS;
}

template <OneOf<cu::DevicePrimaryCtxSetFlags, cu::DevicePrimaryCtxSetFlags_v2> Id>
CUresult on(const Hosted<Id>& call, CUdevice device, unsigned flags) {
  const CUresult status = call(device, flags);
  follow_primary_flags(call.domain());
  return status;
}

/// Neighbours have one set of limits, so each keeps the highest that any has asked for.
CUresult on(const Hosted<cu::CtxSetLimit>& call, CUlimit limit, std::size_t wanted) {
  std::size_t now = 0;
  const bool is_size = limit <= CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT;
  if (call.has_neighbours() && is_size && direct<cu::CtxGetLimit>(&now, limit) == CUDA_SUCCESS &&
      now >= wanted) {
    return CUDA_SUCCESS;
  }
  return call(limit, wanted);
}

/// Neighbours have one set of peers too: any may open the way, and none may close it.
CUresult on(const Hosted<cu::CtxEnablePeerAccess>& call, CUcontext peer, unsigned flags) {
  const CUresult status = call(own_context(peer), flags);
  return call.has_neighbours() && status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? CUDA_SUCCESS : status;
}

CUresult on(const Hosted<cu::CtxDisablePeerAccess>& call, CUcontext peer) {
  return call.has_neighbours() ? CUDA_SUCCESS : call(own_context(peer));
}

CUresult on(const Call<cu::GetExportTable>& call, const void** table, const CUuuid* id) {
  const CUresult status = call(table, id);
  if (status == CUDA_SUCCESS) *table = substitute_export_table(*id, *table, call.caller);
  return status;
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_CONTEXT_CALLS(ISOCTX_HOOK)
