#pragma once

#include <cstdint>
#include <isoctx/sparse.hpp>
#include <vector>

#include "harmonic_kernels.hpp"

namespace isoctx::detail {

/// Consecutive rows, and how many leading rows of x they and all before them read.
struct Band {
  std::uint32_t first_row;
  std::uint32_t end_row;
  std::uint32_t x_rows;
};

/// How the work on a pattern is divided.
struct RowPlan {
  /// Throws InvalidArgument unless the pattern is that of a square matrix.
  RowPlan(const CsrPattern& pattern, std::size_t samples);

  std::vector<Stretch> rows;
  std::vector<Stretch> pieces;
};

/// Cuts a valid pattern's rows into at most `count` bands of equal height.
[[nodiscard]] std::vector<Band> cut_into_bands(const CsrPattern& pattern, std::size_t count);

}  // namespace isoctx::detail
