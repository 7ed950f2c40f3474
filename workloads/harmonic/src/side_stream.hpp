#pragma once

#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/raw_handles.hpp>
#include <span>

namespace isoctx::detail {

/// A second stream for a workspace, pooled like a library's handle, on which uploads run beside its other
/// work.
class SideStream {
 public:
  void reset(CUstream stream) noexcept { main_ = stream; }

  /// Makes later uploads wait for what the workspace has queued so far.
  void catch_up() const { order(side_.get(), main_, point_); }

  /// Queues a copy from pinned memory, which the workspace's later work waits for.
  template <class T>
  void upload(std::span<const T> from, T* to) const {
    if (from.empty()) return;
    driver().MemcpyAsync(address(to), address(from.data()), from.size_bytes(), side_.get());
    order(main_, side_.get(), point_);
  }

 private:
  RawEvent point_ = make_event();
  RawStream side_ = make_stream(CU_STREAM_NON_BLOCKING);
  CUstream main_ = nullptr;
};

}  // namespace isoctx::detail
