#pragma once

// What the sparse kernels have in common. In a product, a team of neighbouring threads spans the width of
// the dense operands, so that an entry is read once for all coils and each gather is one contiguous access.

#include <algorithm>
#include <cstdint>

#include "column.cuh"
#include "complex.cuh"
#include "sparse_kernels.hpp"

namespace isoctx::detail {

/// Whether an entry lies inside the matrix. If not, it is reported.
__device__ inline bool admit(const CooArrays& coo, std::int32_t row, std::int32_t column) {
  const bool row_inside = static_cast<std::uint32_t>(row) < coo.row_count;
  if (row_inside && static_cast<std::uint32_t>(column) < coo.column_count) return true;
  *coo.fault = row_inside ? IndexFault{column, IndexFault::column} : IndexFault{row, IndexFault::row};
  return false;
}

/// An entry as a block stages it in shared memory, to be read in one access.
struct alignas(16) Term {
  float2 factor;
  std::int32_t source;
  std::int32_t target;
};

/// Gives what an entry of one frame multiplies its source by.
class Factors {
 public:
  __device__ Factors(const DenseOperands& dense, std::size_t frame)
      : weights_{dense.weights, frame * dense.sources, 1, 0},
        weighted_{dense.weights != nullptr},
        sign_{dense.adjoint ? -1.0F : 1.0F} {}

  __device__ float2 operator()(std::int32_t source, float2 value) const {
    value.y *= sign_;
    return weighted_ ? __ldg(weights_.row(source)) * value : value;
  }

 private:
  Column<const float> weights_;
  bool weighted_;
  float sign_;
};

/// How a block covers the width, in packs of one or two complex numbers.
struct Teams {
  std::uint32_t packs;  ///< In the width.
  std::uint32_t size;   ///< Threads in a team. If there are more packs, each thread takes several.
  std::uint32_t count;  ///< Teams in a block.
};

template <class Pack>
__device__ Column<const Pack> input_column(const DenseOperands& dense, std::size_t frame, std::uint32_t packs,
                                           std::uint32_t pack) {
  return {reinterpret_cast<const Pack*>(dense.input), frame * dense.sources, packs, pack};
}

template <class Pack>
__device__ Column<Pack> output_column(const DenseOperands& dense, std::size_t frame, std::uint32_t packs,
                                      std::uint32_t pack) {
  return {reinterpret_cast<Pack*>(dense.output), frame * dense.targets, packs, pack};
}

/// Calls `launch(pack, teams)` with the widest pack, float4 or float2, that the operands allow.
void with_widest_pack(const DenseOperands& dense, std::uint32_t threads, const auto& launch) {
  const auto teams = [&](std::uint32_t packs) {
    const std::uint32_t size = std::min(packs, threads);
    return Teams{packs, size, threads / size};
  };
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(dense.input) | reinterpret_cast<std::uintptr_t>(dense.output);
  if (dense.width % 2 == 0 && addresses % sizeof(float4) == 0) {
    launch(float4{}, teams(dense.width / 2));
  } else {
    launch(float2{}, teams(dense.width));
  }
}

}  // namespace isoctx::detail
