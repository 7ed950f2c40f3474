#pragma once

// The kernels of the sparse formats. Callers have checked every size and address.

#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "queue.hpp"

namespace isoctx::detail {

/// An index out of range. A kernel writes it in one store, so reports that race do not mix.
struct alignas(8) IndexFault {
  // NOLINTNEXTLINE(performance-enum-size): with padding, that store would be two.
  enum Kind : std::uint32_t { none, row, column };

  std::int32_t index;
  Kind kind;
};

/// Entries whose indices are yet to be checked.
struct CooArrays {
  const std::int32_t* rows;
  const std::int32_t* columns;
  const float2* values;
  std::uint32_t row_count;
  std::uint32_t column_count;
  IndexFault* fault;
};

/// The dense side of output[frame][target][width] = sum of value * weight * input[frame][source][width].
/// Targets are rows and sources are columns; for the adjoint it is the reverse, and values are conjugated.
struct DenseOperands {
  const float2* input;
  float2* output;
  const float* weights;  ///< [frame][source], or null.
  std::uint32_t sources;
  std::uint32_t targets;
  std::uint32_t width;
  bool adjoint;
};

/// Entries by target, as in StoredMatrices::Compressed.
struct CompressedArrays {
  const std::uint32_t* offsets;
  const std::int32_t* sources;
  const float2* values;
  std::size_t entries;
};

/// Adds the product to the output.
void add_coo_product(const Queue& queue, const CooArrays& coo, std::span<const std::size_t> frame_offsets,
                     const DenseOperands& dense);

/// Overwrites the output with the product.
void store_compressed_product(const Queue& queue, const CompressedArrays& matrix, std::uint32_t frames,
                              const DenseOperands& dense);

/// A stable sort of the entries of all frames by frame and line, where lines are rows or columns.
struct Compression {
  CooArrays coo;
  const std::size_t* frame_offsets;  ///< On the device.
  std::uint32_t frames;
  std::uint32_t entries;
  bool by_column;
  std::uint32_t* offsets;
  std::int32_t* indices;
  float2* values;
};

[[nodiscard]] std::size_t compression_scratch_bytes(const Compression& job);
void compress(const Queue& queue, const Compression& job, std::span<std::byte> device_scratch);

}  // namespace isoctx::detail
