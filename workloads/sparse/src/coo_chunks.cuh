#pragma once

// What the products with unsorted entries share. A block owns a chunk of consecutive entries of one frame,
// and adds to the output with atomics.

#include "ceil_div.hpp"
#include "product.cuh"

namespace isoctx::detail {

/// The frames of one launch. It travels as a kernel parameter, which spares a copy.
struct FrameGroup {
  static constexpr std::uint32_t capacity = 256;

  std::size_t first;
  std::size_t longest;
  std::uint32_t count;
  std::size_t offsets[capacity + 1];

  /// The grid that has a block for each chunk of `size` entries.
  [[nodiscard]] dim3 chunks(std::size_t size) const {
    return {static_cast<unsigned>(ceil_div(longest, size)), count};
  }
};

struct Chunk {
  std::size_t frame;
  std::size_t first;
  std::uint32_t count;  ///< 0 beyond the end of a short frame.
};

__device__ inline Chunk own_chunk(const FrameGroup& group, std::size_t size) {
  const std::size_t first = group.offsets[blockIdx.y] + blockIdx.x * size;
  const std::size_t end = group.offsets[blockIdx.y + 1];
  return {group.first + blockIdx.y, first,
          static_cast<std::uint32_t>(first < end ? min(end - first, size) : 0)};
}

// Reductions, which unlike atomicAdd on these addresses send no answer back.
__device__ inline void atomic_add(float2* to, float2 sum) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(to), "f"(sum.x), "f"(sum.y));
#else
  asm volatile("red.global.add.f32 [%0], %1; red.global.add.f32 [%0 + 4], %2;" ::"l"(to), "f"(sum.x),
               "f"(sum.y));
#endif
}

__device__ inline void atomic_add(float4* to, float4 sum) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(sum.x), "f"(sum.y), "f"(sum.z),
               "f"(sum.w));
#else
  atomic_add(reinterpret_cast<float2*>(to), {sum.x, sum.y});
  atomic_add(reinterpret_cast<float2*>(to) + 1, {sum.z, sum.w});
#endif
}

/// The target of a term that is to be skipped.
inline constexpr std::int32_t no_target = -1;

template <class Pack>
__device__ void add_to(Column<Pack> output, std::int32_t target, Pack sum) {
  if (target != no_target) atomic_add(output.row(target), sum);
}

/// For operands that are one pack wide.
void add_narrow_product(const Queue& queue, const CooArrays& coo, const FrameGroup& group,
                        const DenseOperands& dense);

}  // namespace isoctx::detail
