#pragma once

// Marks for Nsight Systems, through NVTX. Without a profiler each costs a few nanoseconds.

#include <cuda.h>

#include <string>

namespace isoctx::detail {

/// Shows its scope as a range on the calling thread.
class [[nodiscard]] TimelineRange {
 public:
  explicit TimelineRange(const char* name) noexcept;
  ~TimelineRange();
  TimelineRange(const TimelineRange&) = delete;
  TimelineRange& operator=(const TimelineRange&) = delete;
};

void name_on_timeline(CUcontext context, const std::string& name) noexcept;
void name_on_timeline(CUstream stream, const std::string& name) noexcept;

}  // namespace isoctx::detail
