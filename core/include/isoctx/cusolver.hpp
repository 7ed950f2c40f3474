#pragma once

#include <cusolverDn.h>

#include <isoctx/error.hpp>
#include <isoctx/workspace.hpp>

namespace isoctx {

/// Throws unless a cuSOLVER call succeeded.
inline void check(cusolverStatus_t status, std::string_view call = {},
                  std::source_location where = std::source_location::current()) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  detail::raise({call, where, status, "cusolverStatus_t",
                 status == CUSOLVER_STATUS_ALLOC_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN});
}

class CusolverHandle {
 public:
  CusolverHandle() {
    cusolverDnHandle_t handle = nullptr;
    check(cusolverDnCreate(&handle), "cusolverDnCreate");
    handle_.reset(handle);
  }

  void reset(CUstream stream) const {
    check(cusolverDnSetStream(get(), stream), "cusolverDnSetStream");
    check(cusolverDnSetDeterministicMode(get(), CUSOLVER_DETERMINISTIC_RESULTS),
          "cusolverDnSetDeterministicMode");
#if CUSOLVER_VER_MAJOR >= 12
    check(cusolverDnSetMathMode(get(), CUSOLVER_DEFAULT_MATH), "cusolverDnSetMathMode");
#endif
  }

  [[nodiscard]] cusolverDnHandle_t get() const noexcept { return handle_.get(); }

 private:
  UniqueHandle<cusolverDnHandle_t, cusolverDnDestroy> handle_;
};

/// The workspace's dense cuSOLVER handle. Use it with the context current.
[[nodiscard]] inline cusolverDnHandle_t cusolver(Workspace& gpu) {
  return gpu.handle<CusolverHandle>().get();
}

}  // namespace isoctx
