#pragma once

#include <cuda_runtime_api.h>

#include <isoctx/handle.hpp>
#include <isoctx/runtime.hpp>
#include <span>

namespace isoctx::detail {

/// A second stream for a workspace, pooled like a library's handle, on which uploads run beside its other
/// work.
class SideStream {
 public:
  SideStream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    side_.reset(stream);
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    event_.reset(event);
  }

  void reset(CUstream stream) noexcept { main_ = stream; }

  /// Makes later uploads wait for what the workspace has queued so far.
  void catch_up() const { order(main_, side_.get()); }

  /// Queues a copy from pinned memory, which the workspace's later work waits for.
  template <class T>
  void upload(std::span<const T> from, T* to) const {
    if (from.empty()) return;
    check(cudaMemcpyAsync(to, from.data(), from.size_bytes(), cudaMemcpyHostToDevice, side_.get()),
          "cudaMemcpyAsync");
    order(side_.get(), main_);
  }

 private:
  void order(CUstream before, CUstream after) const {
    check(cudaEventRecord(event_.get(), before), "cudaEventRecord");
    check(cudaStreamWaitEvent(after, event_.get()), "cudaStreamWaitEvent");
  }

  UniqueHandle<cudaStream_t, cudaStreamDestroy> side_;
  UniqueHandle<cudaEvent_t, cudaEventDestroy> event_;
  CUstream main_ = nullptr;
};

}  // namespace isoctx::detail
