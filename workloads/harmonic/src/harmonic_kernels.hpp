#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>

#include "queue.hpp"

namespace isoctx::detail {

/// Consecutive entries. For a long row the count is negated, and both number pieces instead.
struct alignas(8) Stretch {
  std::int32_t first;
  std::int32_t count;
};

/// G_j x_j and C_j x_j for all samples j.
struct SparseProducts {
  const Stretch* rows;
  const Stretch* pieces;  ///< Of the long rows.
  const std::int32_t* columns;
  const double* g;
  const double* c;
  const double* x;
  double2* piece_sums;  ///< [piece][sample].
  std::uint32_t samples;
};

/// Which part of y to compute from them.
struct Mixing {
  const double2* m;  ///< These three start at the first harmonic that is wanted.
  const double2* w;
  double2* y;
  std::uint32_t harmonics;
  std::uint32_t y_stride;
  std::uint32_t first_row;
  std::uint32_t end_row;
  bool add;
};

/// The most samples for which one row's products fit the device's shared memory.
[[nodiscard]] std::size_t max_harmonic_samples(const Device& device);

/// Fills piece_sums, which mix_rows reads.
void sum_pieces(const Queue& queue, const SparseProducts& products, std::uint32_t pieces);
void mix_rows(const Queue& queue, const SparseProducts& products, const Mixing& mixing);

}  // namespace isoctx::detail
