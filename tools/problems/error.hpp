#pragma once

#include <cmath>
#include <complex>
#include <cstddef>
#include <iterator>
#include <limits>

namespace isoctx::problems {

/// |result - expected| / |expected| in the 2-norm, for two arrays of real or complex numbers. It is 0 if they
/// are equal, and infinite if their sizes differ or either holds a NaN, so it never passes a test wrongly.
template <class Result, class Expected>
[[nodiscard]] double relative_error(const Result& result, const Expected& expected) {
  constexpr double infinite = std::numeric_limits<double>::infinity();
  if (std::size(result) != std::size(expected)) return infinite;
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < std::size(result); ++i) {
    const std::complex<double> right{expected[i]};
    difference += std::norm(std::complex<double>{result[i]} - right);
    size += std::norm(right);
  }
  const double error = difference == 0 ? 0 : std::sqrt(difference / size);
  return std::isnan(error) ? infinite : error;
}

}  // namespace isoctx::problems
