#include "primaries.hpp"

#include <isoctx/activation.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/native_context.hpp>
#include <map>
#include <mutex>

#include "interpose/hook.hpp"

namespace isoctx::hooks {
namespace {

struct Primaries {
  std::mutex mutex;
  std::map<CUcontext, std::shared_ptr<detail::NativeContext>> retained;
};

/// The runtime names a primary context before it retains it, which is when that context has no id.
bool may_be_primary(CUcontext context, const Device& device) {
  unsigned long long id = 0;
  if (detail::driver().CtxGetId.unchecked(context, &id) != CUDA_SUCCESS) return true;
  unsigned flags = 0;
  int active = 0;
  detail::driver().DevicePrimaryCtxGetState(device.handle, &flags, &active);
  return active != 0;
}

}  // namespace

std::optional<int> device_of_primary(CUcontext context) {
  auto& [mutex, retained] = detail::immortal<Primaries>();
  const std::scoped_lock lock{mutex};
  if (!retained.contains(context)) {
    const Device& device = detail::device_of(context);
    if (!may_be_primary(context, device)) return std::nullopt;
    const auto primary = detail::NativeContext::primary(device);
    if (primary->get() != context) return std::nullopt;
    retained[context] = primary;
  }
  return retained[context]->device().ordinal;
}

void follow_primary_flags(const Domain& domain) {
  if (!domain.native().created()) return;
  unsigned flags = 0;
  int active = 0;
  detail::driver().DevicePrimaryCtxGetState(domain.device().handle, &flags, &active);
  if ((flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_AUTO) return;
  const detail::NativeScope current{domain.get()};
  check(direct<cu::CtxSetFlags>(flags & CU_CTX_SCHED_MASK), "cuCtxSetFlags");
}

}  // namespace isoctx::hooks
