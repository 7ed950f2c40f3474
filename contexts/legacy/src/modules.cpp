#include "modules.hpp"

#include <atomic>

#include "graveyard.hpp"
#include "interpose/stop.hpp"
#include "ledger.hpp"

namespace isoctx::hooks {
namespace {

/// Most programs load none, and their libraries' launches need no look at the ledger.
std::atomic<bool> any_module = false;

}  // namespace

void add_module(Domain& loader, CUmodule module) {
  any_module = true;
  ledger().add(loader, {Kind::module, module}, false);
}

void add_module_function(Domain& loader, CUfunction function, CUmodule module) {
  if (any_module && ledger().find(module))
    ledger().add(loader, {.kind = Kind::function, .handle = function, .module = module}, false);
}

void require_own_code(const Domain& user, Kind kind, const void* handle) {
  if (!any_module) return;
  const auto holding = ledger().find(handle);
  if (holding ? holding->owner_id == user.id() : !graveyard().has(kind, handle)) return;
  stop(
      "a thread used a module that cuModuleLoad had loaded in another thread, or before a reset; load it in "
      "each thread, or once with cuLibraryLoadData, or use the shared model");
}

}  // namespace isoctx::hooks
