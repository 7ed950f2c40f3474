#pragma once

// Inputs for the harmonic operator, an independent reference, and the best implementation on the CPU.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <isoctx/harmonic.hpp>
#include <span>
#include <vector>

#include "matrix_market/matrix_market.hpp"

namespace isoctx::problems {

/// Reads a Matrix Market file. Throws InvalidArgument, at the header if that tells, unless the matrix is
/// square and a problem on it fits 16 GiB.
[[nodiscard]] tools::Matrix read_usable_matrix(const std::string& file, const HarmonicShape& shape);

struct HarmonicSpec {
  std::size_t rows = 50'000;
  HarmonicShape shape{.harmonics = 15, .samples = 32};
  std::size_t entries_per_row = 7;  ///< The diagonal, and others drawn from within `reach` of it.
  std::size_t reach = 200;
  std::uint64_t seed = 1;
};

/// An operator and a vector, in the layouts of HarmonicOperator. The coefficients are random.
struct HarmonicProblem {
  explicit HarmonicProblem(const HarmonicSpec& spec);
  /// Random values on a given pattern.
  HarmonicProblem(const CsrPattern& pattern, const HarmonicShape& sizes, std::uint64_t seed = 1);
  /// G_j and C_j are the matrix's real and imaginary parts, scaled differently in each sample; a real
  /// matrix gives both. Throws InvalidArgument, with the reason, for one that is not square or is too large.
  HarmonicProblem(const tools::Matrix& matrix, const HarmonicShape& sizes, std::uint64_t seed = 1);

  [[nodiscard]] std::size_t rows() const noexcept { return row_offsets.size() - 1; }
  [[nodiscard]] CsrPattern pattern() const noexcept { return {row_offsets, columns}; }
  /// The operator on `gpu`, with its values and coefficients set.
  [[nodiscard]] HarmonicOperator make_operator(Workspace& gpu) const;

  HarmonicShape shape;
  std::vector<SparseIndex> row_offsets;
  std::vector<SparseIndex> columns;
  std::vector<double> g;
  std::vector<double> c;
  std::vector<std::complex<double>> m;
  std::vector<std::complex<double>> w;
  std::vector<double> x;
};

/// y by the definition, a term for each harmonic, entry and sample. With a step, only rows 0, step, ...
[[nodiscard]] std::vector<std::complex<double>> reference_harmonic(const HarmonicProblem& problem,
                                                                   std::size_t row_step = 1);

/// A right result has a relative_error (see error.hpp) below this.
inline constexpr double harmonic_tolerance = 1e-12;

/// Share `part` of `parts` of the product with problem.x, on the calling thread: rows of about equal work,
/// each sparse product computed once. `y` is the whole result.
void cpu_harmonic(const HarmonicProblem& problem, std::span<std::complex<double>> y, std::size_t part = 0,
                  std::size_t parts = 1);

}  // namespace isoctx::problems
