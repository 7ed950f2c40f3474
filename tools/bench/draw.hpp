#pragma once

#include <cmath>
#include <cstddef>
#include <random>

namespace isoctx::bench {

/// A size from `least` to `most` for a point of the sweep, with each octave equally likely.
[[nodiscard]] inline std::size_t draw_size(std::mt19937_64& random, std::size_t least, std::size_t most) {
  const double share = static_cast<double>(random() >> 11U) * 0x1p-53;
  const auto low = static_cast<double>(least);
  return static_cast<std::size_t>(low * std::pow(static_cast<double>(most + 1) / low, share));
}

}  // namespace isoctx::bench
