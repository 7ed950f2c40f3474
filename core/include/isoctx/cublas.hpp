#pragma once

#include <cublas_v2.h>

#include <isoctx/error.hpp>
#include <isoctx/workspace.hpp>

namespace isoctx {

/// Throws unless a cuBLAS call succeeded.
inline void check(cublasStatus_t status, std::string_view call = {},
                  std::source_location where = std::source_location::current()) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  detail::raise({call, where, status, cublasGetStatusName(status),
                 status == CUBLAS_STATUS_ALLOC_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN});
}

class CublasHandle {
 public:
  CublasHandle() {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "cublasCreate");
    handle_.reset(handle);
  }

  void reset(CUstream stream) const {
    check(cublasSetStream(get(), stream), "cublasSetStream");  // Also discards a user's workspace.
    check(cublasSetPointerMode(get(), CUBLAS_POINTER_MODE_HOST), "cublasSetPointerMode");
    check(cublasSetMathMode(get(), CUBLAS_DEFAULT_MATH), "cublasSetMathMode");
    check(cublasSetAtomicsMode(get(), CUBLAS_ATOMICS_NOT_ALLOWED), "cublasSetAtomicsMode");
    check(cublasSetSmCountTarget(get(), 0), "cublasSetSmCountTarget");
  }

  [[nodiscard]] cublasHandle_t get() const noexcept { return handle_.get(); }

 private:
  UniqueHandle<cublasHandle_t, cublasDestroy> handle_;
};

/// The workspace's cuBLAS handle. Use it with the context current.
[[nodiscard]] inline cublasHandle_t cublas(Workspace& gpu) { return gpu.handle<CublasHandle>().get(); }

}  // namespace isoctx
