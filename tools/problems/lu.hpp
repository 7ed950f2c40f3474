#pragma once

// Dense linear systems: seeded inputs, the error of a solution, and solvers on the CPU.

#include <cstddef>
#include <cstdint>
#include <isoctx/lu_batch.hpp>
#include <span>
#include <vector>

namespace isoctx::problems {

enum class Conditioning : std::uint8_t {
  random,           ///< Entries uniform in [-1, 1], so that nearly every step must pivot.
  badly_scaled,     ///< Those, with rows and columns scaled over many orders of magnitude.
  nearly_singular,  ///< Those, with a last row that is the sum of two others to within a few roundings.
};

/// The values of a batch. Elements in the gaps between rows, columns and systems are NaN.
template <LuScalar T>
struct LuProblem {
  LuProblem(LuBatch systems, std::uint64_t seed, Conditioning conditioning = Conditioning::random);

  /// An element of one system's matrix.
  [[nodiscard]] T& element(std::size_t system, std::size_t row, std::size_t column);

  /// One system's part of `a`.
  [[nodiscard]] std::span<const T> matrix(std::size_t system) const;
  /// One system's part of an array that lies as `b` does.
  [[nodiscard]] std::span<T> part(std::span<T> all, std::size_t system) const;
  [[nodiscard]] std::span<const T> right_hand_side(std::size_t system) const;

  /// |B - A X| / (|A| |X| + |B|) in the maximum norm, for the worst column of the worst system, in units of
  /// T's epsilon. Infinite if a solution is not finite.
  [[nodiscard]] double backward_error(std::span<const T> x) const;
  /// The same for one system; `x` is still the whole array.
  [[nodiscard]] double backward_error(std::span<const T> x, std::size_t system) const;
  /// Whether every system's backward error is one that partial pivoting accounts for.
  [[nodiscard]] bool solved_by(std::span<const T> x) const;
  [[nodiscard]] bool solved_by(std::span<const T> x, std::size_t system) const;

  /// Every solution, by LAPACK.
  [[nodiscard]] std::vector<T> reference() const;

  LuBatch batch;
  std::vector<T> a;
  std::vector<T> b;
};

/// Solves one system with OpenBLAS on the calling thread, into its part of the whole array `x`. It must have
/// one right-hand side and no gaps. Returns false if it is singular.
bool solve_on_cpu(const LuProblem<double>& problem, std::size_t system, std::span<double> x);

}  // namespace isoctx::problems
