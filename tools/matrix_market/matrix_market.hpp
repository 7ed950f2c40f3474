#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace isoctx::tools {

/// The most rows, and the most columns, of a matrix that is read.
inline constexpr std::int64_t max_matrix_extent = 100'000'000;
/// The most entries that a file may store.
inline constexpr std::int64_t max_matrix_entries = 500'000'000;

struct MatrixEntry {
  std::int32_t row;  ///< From 0.
  std::int32_t col;
  std::complex<double> value;

  friend bool operator==(const MatrixEntry&, const MatrixEntry&) = default;
};

/// A matrix with its symmetry expanded and its duplicates summed. Explicit zeros stay.
struct Matrix {
  std::string name;  ///< Where it came from, for messages.
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  bool is_complex = false;           ///< If not, every imaginary part is 0. A pattern's values are 1.
  std::vector<MatrixEntry> entries;  ///< By row, then by column. The values and their norm are finite.

  [[nodiscard]] double frobenius_norm() const;
};

/// Sees the rows and entries that a header declares, before any entry is read, and may refuse by throwing.
using Admission = std::function<void(std::size_t rows, std::size_t entries)>;

/// Reads a Matrix Market file, plain or compressed by gzip. Throws InvalidArgument, which names the file, the
/// line and the cause.
[[nodiscard]] Matrix read_matrix_market(const std::filesystem::path& file, const Admission& admit = {});

/// The same for plain text, which messages call `name`.
[[nodiscard]] Matrix read_matrix_market(std::istream& text, std::string name);

}  // namespace isoctx::tools
