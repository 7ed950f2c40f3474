#pragma once

// The stages of an FFT in shared memory. They decimate in frequency, in place, so a line needs one buffer and
// its results lie in it with their digits reversed.

#include "fft_kernels.hpp"
#include "launch.cuh"
#include "small_dft.cuh"

namespace isoctx::detail {

__device__ inline std::uint32_t place_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }

/// Sets table[i] to `entry(i)` for each i below `count`, spread over the block.
__device__ void tabulate(float2* table, std::uint32_t count, const auto& entry) {
  for (std::uint32_t i = place_in_block(); i < count; i += blockDim.x * blockDim.y) table[i] = entry(i);
}

/// exp(-2 pi i k / n).
__device__ inline float2 turned_by(std::uint32_t k, std::uint32_t n) {
  float2 root;
  sincospif(-2.0F * static_cast<float>(k) / static_cast<float>(n), &root.y, &root.x);
  return root;
}

/// Calls `body` with the stage's radix as a constant. False if it is none of these.
template <std::uint32_t... Radix>
__device__ __forceinline__ bool with_radix(std::integer_sequence<std::uint32_t, Radix...>,
                                           const FftStage& stage, const auto& body) {
  return ((stage.radix == Radix && (body(std::integral_constant<int, Radix>{}), true)) || ...);
}

/// A line in shared memory, and the threads that work on it.
struct SharedLine {
  const float2* roots;
  float2* values;
  std::uint32_t pitch;
  std::uint32_t thread;
  std::uint32_t threads;

  /// The line of this threadIdx.x.
  __device__ static SharedLine own(const FftPlan& plan, float2* shared) {
    return {shared + plan.memory.roots, shared + plan.memory.values + threadIdx.x, blockDim.x, threadIdx.y,
            blockDim.y};
  }

  /// Where a butterfly's numbers start, and its place within its piece.
  struct Place {
    std::uint32_t slot;
    std::uint32_t offset;
  };

  __device__ __forceinline__ void for_each_butterfly(const FftStage& stage, const auto& body) const {
    for (std::uint32_t j = thread; j < stage.butterflies; j += threads) {
      const auto [piece, offset] = stage.span.divide(j);
      body(Place{(j - offset) * stage.radix + offset, offset});
    }
  }

  template <int Radix>
  __device__ void read(const FftStage& stage, std::uint32_t slot, float2 (&x)[Radix]) const {
    const float2* first = values + slot * pitch;
    for (int i = 0; i < Radix; ++i) x[i] = first[i * (stage.span * pitch)];
  }

  template <int Radix>
  __device__ void write(const FftStage& stage, std::uint32_t slot, const float2 (&x)[Radix]) const {
    float2* first = values + slot * pitch;
    for (int i = 0; i < Radix; ++i) first[i * (stage.span * pitch)] = x[i];
  }

  template <int Radix>
  __device__ void twiddle(const FftStage& stage, std::uint32_t offset, float2 (&x)[Radix]) const {
    for (int i = 1; i < Radix; ++i) x[i] = x[i] * roots[i * (offset * stage.pieces)];
  }

  template <int Radix>
  __device__ __forceinline__ void split(const FftStage& stage, Place place, float2 (&x)[Radix]) const {
    dft(x);
    twiddle(stage, place.offset, x);
    write(stage, place.slot, x);
  }

  /// A stage from shared memory to shared memory.
  __device__ __forceinline__ void split_all(auto radices, const FftStage& stage) const {
    with_radix(radices, stage, [&](auto radix) {
      for_each_butterfly(stage, [&](Place place) {
        float2 x[radix];
        read(stage, place.slot, x);
        split(stage, place, x);
      });
    });
  }
};

inline Grid grid_of(const FftPlan& plan) {
  return {.blocks = plan.blocks,
          .threads = {plan.width, plan.depth},
          .shared_bytes = plan.memory.end * sizeof(float2)};
}

}  // namespace isoctx::detail
