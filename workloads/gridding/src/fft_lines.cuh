#pragma once

// The lines of an FFT pass in device memory. A block owns a few neighbouring ones, one for each threadIdx.x,
// so its accesses are contiguous whichever way the lines run. Centring, scaling and coil maps are folded into
// those accesses. The inverse is the same transform between two conjugations.

#include "column.cuh"
#include "complex.cuh"
#include "fft_kernels.hpp"

namespace isoctx::detail {

/// The remainder of a number below twice the modulus. The difference wraps round if it is not wanted.
__device__ inline std::uint32_t wrapped(std::uint32_t number, std::uint32_t modulus) {
  return min(number, number - modulus);
}

/// One thread's line, from the point of view of a transform whose origin is at 0.
class Line {
 public:
  /// `terms` is this thread's column of shared memory, for its coil's part of a combined image.
  __device__ Line(const FftPass& pass, std::uint32_t outer, std::uint32_t inner, float2* terms)
      : pass_{pass}, outer_{outer}, inner_{inner}, terms_{terms} {}

  /// Reads x[i] from `position(i)`.
  template <int N>
  __device__ __forceinline__ void load(float2 (&x)[N], const auto& position) const {
    if (pass_.coil_step == CoilStep::spread) {
      const Column image{pass_.input, first_row(), 1, 0};
      const Column map = own_map();
      for (int i = 0; i < N; ++i) {
        const std::uint32_t at = centred(position(i));
        x[i] = __ldg(image.row(at)) * __ldg(map.row(at));
      }
    } else {
      const Column input{pass_.input, first_row(), pass_.inner, inner_};
      for (int i = 0; i < N; ++i) x[i] = *input.row(centred(position(i)));
    }
    for (int i = 0; i < N; ++i) x[i].y *= sign();
  }

  /// Writes x[i] to `position(i)` if it is `wanted(i)`.
  template <int N>
  __device__ __forceinline__ void store(const float2 (&x)[N], const auto& position,
                                        const auto& wanted) const {
    const float scale = rsqrtf(static_cast<float>(pass_.length));
    const auto each = [&](const auto& write) {
      for (int i = 0; i < N; ++i) {
        if (wanted(i)) write(centred(position(i)), float2{scale * x[i].x, sign() * scale * x[i].y});
      }
    };
    if (pass_.coil_step == CoilStep::combine) {
      const Column map = own_map();
      each([&](std::uint32_t at, float2 value) {
        terms_[at * blockDim.x] = conj(__ldg(map.row(at))) * value;
      });
    } else {
      const Column output{pass_.output, first_row(), pass_.inner, inner_};
      each([&](std::uint32_t at, float2 value) { *output.row(at) = value; });
    }
  }

  /// Adds the terms of a block's `count` lines, which are whole sets of coils or part of one, into their
  /// images. The threads of a set take the pixels in turn, and each starts at its own coil to spare the
  /// banks.
  __device__ void combine(std::uint32_t count) const {
    const std::uint32_t coils = min(count, pass_.inner);
    const std::uint32_t own = min(threadIdx.x, inner_);
    const float2* set = terms_ - own;
    float2* image = pass_.output + first_row();
    for (std::uint32_t at = threadIdx.y * coils + own; at < pass_.length; at += blockDim.y * coils) {
      float2 sum = own != inner_ ? image[at] : float2{};
#pragma unroll 4
      for (std::uint32_t coil = own; coil < own + coils; ++coil) {
        sum = sum + set[at * blockDim.x + wrapped(coil, coils)];
      }
      image[at] = sum;
    }
  }

 private:
  __device__ std::uint32_t centred(std::uint32_t position) const {
    return wrapped(position + pass_.length / 2, pass_.length);
  }
  __device__ float sign() const { return pass_.inverse ? -1.0F : 1.0F; }
  __device__ std::size_t first_row() const { return std::size_t{outer_} * pass_.length; }
  __device__ Column<const float2> own_map() const {
    return {pass_.maps, outer_ % pass_.map_rows * pass_.length, pass_.inner, inner_};
  }

  const FftPass& pass_;
  std::uint32_t outer_;
  std::uint32_t inner_;
  float2* terms_;
};

/// Calls `transform(line, exists)` for each line that is dealt to this thread, in step with its block.
__device__ __forceinline__ void for_each_line(const FftPass& pass, const FftPlan& plan, float2* shared,
                                              const auto& transform) {
  for (std::uint32_t start = blockIdx.x * plan.share; start < plan.lines; start += gridDim.x * plan.share) {
    const std::uint32_t end = min(plan.lines, start + plan.share);
    for (std::uint32_t first = start; first < end; first += blockDim.x) {
      const std::uint32_t number = first + threadIdx.x;
      const Line line{pass, number / pass.inner, number % pass.inner,
                      shared + plan.memory.terms + threadIdx.x};
      transform(line, number < end);
      __syncthreads();
      if (pass.coil_step == CoilStep::combine && number < end) line.combine(min(blockDim.x, end - first));
    }
  }
}

}  // namespace isoctx::detail
