#pragma once

// The last error lives in the program's own copy of the CUDA runtime, if it has one, and only code compiled
// into the program can reach that copy.

#include <isoctx/error.hpp>
#include <utility>

namespace isoctx::detail {

[[gnu::weakref("cudaGetLastError")]] static int runtime_last_error();
[[gnu::weakref("cudaGetErrorName")]] static const char* runtime_error_name(int status);

/// Collects the runtime's error of one task, apart from those of tasks that it runs inside or that run in it.
class RuntimeErrors {
 public:
  RuntimeErrors() noexcept : outer_{std::exchange(innermost, this)} {
    if (const int earlier = take(); outer_ != nullptr && earlier != 0) outer_->status_ = earlier;
  }
  ~RuntimeErrors() {
    if (!taken_) take();
    innermost = outer_;
  }
  RuntimeErrors(const RuntimeErrors&) = delete;
  RuntimeErrors& operator=(const RuntimeErrors&) = delete;

  /// Comes after the task's last call.
  void check() {
    taken_ = status_ == 0;
    const int status = taken_ ? take() : status_;
    if (status == 0) return;
    // The runtime gives a failure that it shares with the driver the driver's number.
    raise({.call = "a launch or runtime call of the task",
           .status = status,
           .status_name = runtime_error_name != nullptr ? runtime_error_name(status) : "cudaError_t",
           .kind = static_cast<CUresult>(status)});
  }

 private:
  static int take() noexcept { return runtime_last_error != nullptr ? runtime_last_error() : 0; }

  static inline thread_local RuntimeErrors* innermost = nullptr;

  RuntimeErrors* outer_;
  int status_ = 0;
  bool taken_ = false;
};

}  // namespace isoctx::detail
