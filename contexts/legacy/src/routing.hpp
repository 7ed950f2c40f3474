#pragma once

// Which domain a thread's driver calls are for.

#include <cuda.h>

namespace isoctx::hooks {

class Tenant;

/// Null where the hooks stand back: outside a guard in a thread that is not isolated, and in a shared context
/// or one that the program made.
[[nodiscard]] Tenant* current_tenant();
/// The same for a caller that knows the current context.
[[nodiscard]] Tenant* tenant_in(CUcontext context);

/// What the calling thread is to use when it names `context`: its own context in place of a primary one.
[[nodiscard]] CUcontext own_context(CUcontext context);

/// Has the hooks stand back on this thread until the end of the scope.
class [[nodiscard]] Unhooked {
 public:
  Unhooked() noexcept { ++depth; }
  ~Unhooked() { --depth; }
  Unhooked(const Unhooked&) = delete;
  Unhooked& operator=(const Unhooked&) = delete;

  [[nodiscard]] static bool active() noexcept { return depth > 0; }

 private:
  static constinit inline thread_local int depth = 0;
};

}  // namespace isoctx::hooks
