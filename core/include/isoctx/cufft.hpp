#pragma once

#include <cufft.h>

#include <array>
#include <cstddef>
#include <isoctx/error.hpp>
#include <isoctx/workspace.hpp>

namespace isoctx {

/// Throws unless a cuFFT call succeeded.
inline void check(cufftResult status, std::string_view call = {},
                  std::source_location where = std::source_location::current()) {
  if (status == CUFFT_SUCCESS) return;
  detail::raise({call, where, status, "cufftResult",
                 status == CUFFT_ALLOC_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN});
}

/// A batch of densely packed transforms.
struct FftShape {
  std::array<long long, 3> extents{};  ///< Slowest first; those not used stay 0.
  long long batch = 1;
  cufftType type = CUFFT_C2C;

  friend bool operator==(const FftShape&, const FftShape&) = default;
};

class CufftPlan {
 public:
  explicit CufftPlan(FftShape shape) : CufftPlan{} {
    const int rank = shape.extents[2] != 0 ? 3 : shape.extents[1] != 0 ? 2 : 1;
    std::size_t work_bytes = 0;
    check(cufftMakePlanMany64(plan_, rank, shape.extents.data(), nullptr, 1, 0, nullptr, 1, 0, shape.type,
                              shape.batch, &work_bytes),
          "cufftMakePlanMany64");
  }
  ~CufftPlan() { cufftDestroy(plan_); }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;

  void reset(CUstream stream) const { check(cufftSetStream(plan_, stream), "cufftSetStream"); }

  [[nodiscard]] cufftHandle get() const noexcept { return plan_; }

 private:
  CufftPlan() { check(cufftCreate(&plan_), "cufftCreate"); }

  cufftHandle plan_{};
};

/// The workspace's cuFFT plan for `shape`. Use it with the context current.
[[nodiscard]] inline cufftHandle cufft(Workspace& gpu, const FftShape& shape) {
  return gpu.handle<CufftPlan>(shape).get();
}

}  // namespace isoctx
