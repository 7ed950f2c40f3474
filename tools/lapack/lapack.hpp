#pragma once

// LAPACK's LU, from OpenBLAS. A call runs on the calling thread alone, and any number may run at once.
// T is float, double or std::complex of either. Matrices are column-major and densely packed, with as many
// rows as `pivots` has elements; `b` holds any number of right-hand sides.

#include <cstdint>
#include <span>
#include <string>

namespace isoctx::lapack {

enum class Transpose : std::uint8_t { no, yes };

/// Factors `a` in place. Returns LAPACK's `info`: 0, or the number from 1 of the first zero pivot.
template <class T>
int getrf(std::span<T> a, std::span<int> pivots);

/// Overwrites `b` with the solution. Transpose::yes, which does not conjugate, solves a row-major system.
template <class T>
void getrs(Transpose transpose, std::span<const T> factors, std::span<const int> pivots, std::span<T> b);

/// Both in one call.
template <class T>
int gesv(std::span<T> a, std::span<int> pivots, std::span<T> b);

/// The library and the kernels that it runs here: "OpenBLAS 0.3.21, SkylakeX".
[[nodiscard]] std::string description();

}  // namespace isoctx::lapack
