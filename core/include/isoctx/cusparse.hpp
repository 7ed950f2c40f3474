#pragma once

#include <cusparse.h>

#include <isoctx/error.hpp>
#include <isoctx/workspace.hpp>

namespace isoctx {

/// Throws unless a cuSPARSE call succeeded.
inline void check(cusparseStatus_t status, std::string_view call = {},
                  std::source_location where = std::source_location::current()) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  detail::raise({call, where, status, cusparseGetErrorName(status),
                 status == CUSPARSE_STATUS_ALLOC_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN});
}

class CusparseHandle {
 public:
  CusparseHandle() {
    cusparseHandle_t handle = nullptr;
    check(cusparseCreate(&handle), "cusparseCreate");
    handle_.reset(handle);
  }

  void reset(CUstream stream) const {
    check(cusparseSetStream(get(), stream), "cusparseSetStream");
    check(cusparseSetPointerMode(get(), CUSPARSE_POINTER_MODE_HOST), "cusparseSetPointerMode");
  }

  [[nodiscard]] cusparseHandle_t get() const noexcept { return handle_.get(); }

 private:
  UniqueHandle<cusparseHandle_t, cusparseDestroy> handle_;
};

/// The workspace's cuSPARSE handle. Use it with the context current.
[[nodiscard]] inline cusparseHandle_t cusparse(Workspace& gpu) { return gpu.handle<CusparseHandle>().get(); }

}  // namespace isoctx
