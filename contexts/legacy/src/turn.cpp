#include "turn.hpp"

#include <isoctx/activation.hpp>
#include <isoctx/detail/compartment.hpp>

#include "interpose/stop.hpp"
#include "ledger.hpp"

namespace isoctx::hooks {

void require_same_context(Tenant& tenant, Domain& owner, std::string_view noun) {
  const Domain& caller = tenant.domain();
  const bool same_gpu =
      &owner.device() == &caller.device() && Tenant::of(owner).virtual_gpu == tenant.virtual_gpu;
  if (!same_gpu || owner.get() == caller.get()) return;
  stop(fmt::format(
      "a thread used {} of another thread, or of a library handle that another made, and the isolated model "
      "keeps those apart; make it in the thread that uses it, or use the light model",
      noun));
}

Turn::Turn(Tenant& tenant, CUstream spelt_out) {
  const Domain& caller = tenant.domain();
  tenant.inheritance().catch_up();
  if (spelt_out != CU_STREAM_LEGACY && spelt_out != CU_STREAM_PER_THREAD) {
    if (const auto holding = ledger().find(spelt_out); holding && holding->owner_id != caller.id()) {
      owner_ = holding->owner.lock();
    }
  }
  if (owner_) {
    require_same_context(tenant, *owner_, "a stream");
    const detail::NativeScope current{owner_->get()};
    owners_.emplace(detail::stream_order(*owner_), spelt_out);
  }
  const bool elsewhere = owner_ && owner_->get() != caller.get();
  callers_.emplace(elsewhere ? nullptr : detail::stream_order(caller), spelt_out);
}

}  // namespace isoctx::hooks
