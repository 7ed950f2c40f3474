#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <cstddef>
#include <isoctx/error.hpp>
#include <string_view>

// Each entry point that isoctx calls, with the CUDA version whose signature and behaviour it relies on.
#define ISOCTX_DRIVER_CALLS(X)              \
  X(Init, 2000)                             \
  X(DriverGetVersion, 2020)                 \
  X(GetErrorName, 6000)                     \
  X(DeviceGet, 2000)                        \
  X(DeviceGetAttribute, 2000)               \
  X(DeviceGetCount, 2000)                   \
  X(DeviceGetName, 2000)                    \
  X(DeviceTotalMem, 3020)                   \
  X(DevicePrimaryCtxGetState, 7000)         \
  X(DevicePrimaryCtxRelease, 11000)         \
  X(DevicePrimaryCtxRetain, 7000)           \
  X(CtxCreate, 12050)                       \
  X(CtxDestroy, 4000)                       \
  X(CtxGetCurrent, 4000)                    \
  X(CtxGetDevice, 2000)                     \
  X(CtxGetId, 12000)                        \
  X(CtxPopCurrent, 4000)                    \
  X(CtxPushCurrent, 4000)                   \
  X(CtxRecordEvent, 12050)                  \
  X(CtxSetCurrent, 4000)                    \
  X(CtxSynchronize, 2000)                   \
  X(DeviceGetDevResource, 12040)            \
  X(DevSmResourceSplitByCount, 12040)       \
  X(DevResourceGenerateDesc, 12040)         \
  X(GreenCtxCreate, 12040)                  \
  X(GreenCtxDestroy, 12040)                 \
  X(CtxFromGreenCtx, 12040)                 \
  X(StreamCreateWithPriority, 5050)         \
  X(StreamDestroy, 4000)                    \
  X(StreamGetCtx, 12050)                    \
  X(StreamGetFlags, 5050)                   \
  X(StreamIsCapturing, 10000)               \
  X(StreamQuery, 2000)                      \
  X(StreamSynchronize, 2000)                \
  X(StreamWaitEvent, 3020)                  \
  X(ThreadExchangeStreamCaptureMode, 10010) \
  X(EventCreate, 2000)                      \
  X(EventDestroy, 4000)                     \
  X(EventElapsedTime, 2000)                 \
  X(EventQuery, 2000)                       \
  X(EventRecord, 2000)                      \
  X(EventSynchronize, 2000)                 \
  X(MemGetInfo, 3020)                       \
  X(MemAllocFromPoolAsync, 11020)           \
  X(MemFreeAsync, 11020)                    \
  X(MemPoolCreate, 11020)                   \
  X(MemPoolDestroy, 11020)                  \
  X(MemPoolSetAttribute, 11020)             \
  X(MemPoolTrimTo, 11020)                   \
  X(MemHostAlloc, 2020)                     \
  X(MemFreeHost, 2000)                      \
  X(MemcpyAsync, 4000)                      \
  X(MemcpyPeerAsync, 4000)                  \
  X(MemsetD8Async, 3020)                    \
  X(PointerGetAttributes, 7000)             \
  X(LibraryGetGlobal, 12000)                \
  X(LibraryGetKernel, 12000)                \
  X(LibraryLoadData, 12000)                 \
  X(LibraryUnload, 12000)                   \
  X(KernelGetFunction, 12000)               \
  X(KernelGetName, 12030)                   \
  X(FuncGetAttribute, 2020)                 \
  X(FuncSetAttribute, 9000)                 \
  X(LaunchKernel, 4000)

namespace isoctx::detail {

template <class Pointer>
struct DriverCall;

/// An entry point that throws when it fails. `unchecked` is there for statuses that are answers.
template <class... Args>
struct DriverCall<CUresult (*)(Args...)> {
  std::string_view name;
  CUresult (*unchecked)(Args...);

  void operator()(Args... args) const {
    if (const CUresult status = unchecked(args...); status != CUDA_SUCCESS) check(status, name);
  }
};

/// The driver's own entry points, never the hooks: `driver().EventCreate(...)` is cuEventCreate.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ISOCTX_DECLARE(name, version) DriverCall<PFN_cu##name##_v##version> name{"cu" #name, nullptr};
  ISOCTX_DRIVER_CALLS(ISOCTX_DECLARE)
#undef ISOCTX_DECLARE
};

/// The two halves of driver(). The pointer is null before the first use, and in the child of a fork.
extern std::atomic<const Driver*> usable_driver;
[[nodiscard, gnu::cold]] const Driver& load_driver();

/// Loads and initialises the driver on first use. Throws Unavailable if it is missing, too old or has no
/// device, and ContextLost in the child of a fork that came after that first use.
[[nodiscard]] inline const Driver& driver() {
  const Driver* table = usable_driver;
  return table != nullptr ? *table : load_driver();
}

/// The driver if a call of driver() has succeeded, else null.
[[nodiscard]] const Driver* loaded_driver() noexcept;

/// Whether this process is such a child. Its parent's threads and contexts do not exist here.
[[nodiscard]] bool forked() noexcept;

/// The calling thread's CUcontext, or null.
[[nodiscard]] CUcontext current_context();

/// The free memory of that context's device.
[[nodiscard]] std::size_t free_device_bytes();

/// The C library's dlsym, also where a hook library has replaced it.
using Dlsym = void* (*)(void* library, const char* name);
[[nodiscard]] Dlsym system_dlsym() noexcept;

[[nodiscard]] inline CUdeviceptr address(const void* pointer) noexcept {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

[[nodiscard]] inline std::byte* pointer(CUdeviceptr address) noexcept {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace isoctx::detail
