#include "modules.hpp"

#include <atomic>

#include "graveyard.hpp"
#include "interpose/hook.hpp"
#include "interpose/stop.hpp"
#include "ledger.hpp"

namespace isoctx::hooks {
namespace {

std::atomic<bool> any_module_loaded = false;

void require_owner(const Domain& user, CUmodule module) {
  const auto holding = ledger().find(module);
  if (!holding || holding->owner_id == user.id()) return;
  stop(
      "a thread used a module that another had loaded with cuModuleLoad, and would share its globals; load "
      "it "
      "in each thread, or once with cuLibraryLoadData, or use the shared model");
}

}  // namespace

void note_loaded_module() noexcept { any_module_loaded = true; }

void require_own_module(const Domain& user, CUmodule module) {
  if (!any_module_loaded) return;
  graveyard().require_handle(Kind::module, module);
  require_owner(user, module);
}

void require_own_module(const Domain& user, CUfunction function) {
  CUmodule module = nullptr;
  if (any_module_loaded && direct<cu::FuncGetModule>(&module, function) == CUDA_SUCCESS)
    require_owner(user, module);
}

}  // namespace isoctx::hooks
