// A libFuzzer target; docs/command.md has the command. Any text gives a sound matrix or InvalidArgument.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <isoctx/error.hpp>
#include <sstream>
#include <utility>

#include "matrix_market/matrix_market.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using isoctx::tools::MatrixEntry;
  std::istringstream text{std::string{data, size}};
  try {
    const auto matrix = isoctx::tools::read_matrix_market(text, "input");
    const auto sound = [&](const MatrixEntry& entry) {
      return entry.row >= 0 && entry.row < matrix.rows && entry.col >= 0 && entry.col < matrix.cols &&
             std::isfinite(entry.value.real()) && std::isfinite(entry.value.imag()) &&
             (matrix.is_complex || entry.value.imag() == 0);
    };
    const auto place = [](const MatrixEntry& entry) { return std::pair{entry.row, entry.col}; };
    const bool ascending =
        std::ranges::adjacent_find(matrix.entries, std::greater_equal{}, place) == matrix.entries.end();
    if (!ascending || !std::ranges::all_of(matrix.entries, sound) || !std::isfinite(matrix.frobenius_norm()))
      std::abort();
  } catch (const isoctx::InvalidArgument& refusal) {
    if (!std::string_view{refusal.what()}.starts_with("input, line ")) std::abort();
  }
  return 0;
}
