#pragma once

#include <cuda.h>

#include <isoctx/detail/driver.hpp>

// Declares simulated::EventCreate and the rest, with the parameters of the real entry points. They report
// failure by throwing Status.

namespace simulated {

template <class Pointer>
struct Throwing;
template <class... Args>
struct Throwing<CUresult (*)(Args...)> {
  using Function = void(Args...);
};

// Those that isoctx calls, and those that tests call to act as foreign code or as the CUDA runtime.
#define SIMULATED_CALLS(X)        \
  ISOCTX_DRIVER_CALLS(X)          \
  X(DevicePrimaryCtxReset, 11000) \
  X(GraphDestroy, 10000)          \
  X(LaunchHostFunc, 10000)        \
  X(MemAlloc, 3020)               \
  X(MemFree, 3020)                \
  X(MemcpyDtoH, 3020)             \
  X(MemcpyDtoHAsync, 3020)        \
  X(MemcpyHtoD, 3020)             \
  X(MemcpyHtoDAsync, 3020)        \
  X(StreamBeginCapture, 10010)    \
  X(StreamEndCapture, 10000)

#define SIMULATED_DECLARE(name, version) Throwing<PFN_cu##name##_v##version>::Function name;
SIMULATED_CALLS(SIMULATED_DECLARE)
#undef SIMULATED_DECLARE

}  // namespace simulated
