#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <span>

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
  bool streamed;  ///< Whether g and c are too large to stay in the cache from one product to the next.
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

/// Fills piece_sums, which the next two read.
void sum_pieces(const Queue& queue, const SparseProducts& products, std::uint32_t pieces);

/// Forms the products and y in one kernel. A row's products must fit shared memory.
void mix_rows(const Queue& queue, const SparseProducts& products, const Mixing& mixing);

/// Forms the products alone, as (G x, C x)[row][sample] from `first_row` on.
void sum_rows(const Queue& queue, const SparseProducts& products, std::uint32_t first_row,
              std::span<double2> sums);

/// Writes the matrix that takes those to y, as [sample][m or w m][harmonic].
void write_mixing_matrix(const Queue& queue, std::span<const double2> m, std::span<const double2> w,
                         double2* matrix);

}  // namespace isoctx::detail
