#include "routing.hpp"

#include <concepts>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>

#include "interpose/hook.hpp"
#include "primaries.hpp"
#include "residence.hpp"
#include "tenant.hpp"

namespace isoctx::hooks {
namespace {

/// Asks for the context only on a thread that may have a tenant.
Tenant* find_tenant(const std::invocable auto& ask_for_context) {
  Domain* guarded = Domain::current();
  const Residence* residence = Residence::established();
  if ((guarded == nullptr && residence == nullptr) || Unhooked::active() || detail::forked()) return nullptr;
  CUcontext context = ask_for_context();
  if (guarded != nullptr && guarded->get() == context) {
    return guarded->compartment() != nullptr || guarded->native().created() ? &Tenant::of(*guarded) : nullptr;
  }
  Domain* own = residence != nullptr ? residence->domain_in(context) : nullptr;
  return own != nullptr ? &Tenant::of(*own) : nullptr;
}

}  // namespace

Tenant* current_tenant() {
  return find_tenant([] {
    CUcontext context = nullptr;
    direct<cu::CtxGetCurrent>(&context);  // It fails once the driver has shut down.
    return context;
  });
}

Tenant* tenant_in(CUcontext context) {
  return find_tenant([context] { return context; });
}

CUcontext own_context(CUcontext context) {
  if (context == nullptr || Unhooked::active() || detail::forked()) return context;
  const Domain* guarded = Domain::current();
  Residence* residence = Residence::of_this_thread();
  if (guarded != nullptr ? guarded->get() == context
                         : residence == nullptr || residence->domain_in(context) != nullptr) {
    return context;
  }
  const auto device = device_of_primary(context);
  if (device && guarded != nullptr && guarded->device().ordinal == *device) return guarded->get();
  if (!device || residence == nullptr) return context;
  Domain& own = residence->domain_on(*device);
  if (own.get() != context) Tenant::of(own).stands_for = context;
  return own.get();
}

}  // namespace isoctx::hooks
