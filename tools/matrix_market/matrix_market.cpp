#include "matrix_market/matrix_market.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <istream>
#include <tuple>

#include "matrix_market/gzip_file.hpp"
#include "matrix_market/lines.hpp"

namespace isoctx::tools {
namespace {

using std::to_string;

enum class Format : std::uint8_t { coordinate, array };
enum class Field : std::uint8_t { real, integer, complex, pattern };
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

struct Header {
  Format format{};
  Field field{};
  Symmetry symmetry{};
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::int64_t entries = 0;
  std::int64_t size_line = 0;
};

/// An entry with the place where the file has it.
struct Stored {
  MatrixEntry entry;
  std::int64_t line;
};

std::string lower_case(std::string_view word) {
  std::string text{word};
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

/// The position of a word of the banner among `names`.
std::ptrdiff_t choose(const Lines& lines, std::size_t word, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, lower_case(lines.words()[word]));
  if (found != names.end()) return found - names.begin();
  std::string listed;
  for (const std::string_view name : names) listed.append(listed.empty() ? "" : " or ").append(name);
  lines.fail("expected " + listed + ", but found " + lines.quoted(word));
}

void read_banner(Lines& lines, Header& header) {
  if (!lines.next(Lines::Percent::is_text)) lines.fail("the file is empty");
  if (const std::string first = lower_case(lines.words()[0]);
      first != "%%matrixmarket" && first != "%matrixmarket") {
    lines.fail("expected %%MatrixMarket, but found " + lines.quoted(0) +
               "; the file must be ASCII or UTF-8 text, plain or gzipped, and not a tar or zip archive");
  }
  lines.expect(5, "a banner such as '%%MatrixMarket matrix coordinate real general'");
  choose(lines, 1, {"matrix"});
  header.format = static_cast<Format>(choose(lines, 2, {"coordinate", "array"}));
  header.field = static_cast<Field>(choose(lines, 3, {"real", "integer", "complex", "pattern"}));
  header.symmetry =
      static_cast<Symmetry>(choose(lines, 4, {"general", "symmetric", "skew-symmetric", "hermitian"}));
  if (header.field == Field::pattern &&
      (header.format == Format::array || header.symmetry == Symmetry::skew)) {
    lines.fail("a pattern has no values, so it can be neither an array nor skew-symmetric");
  }
}

std::int64_t read_count(const Lines& lines, std::size_t word, const std::string& what, std::int64_t limit) {
  const double count = lines.whole(word);
  if (count < 0) lines.fail("the number of " + what + ", " + lines.quoted(word) + ", is negative");
  if (count > static_cast<double>(limit)) {
    lines.fail(lines.quoted(word) + " " + what + " are more than the limit of " + to_string(limit));
  }
  return static_cast<std::int64_t>(count);
}

void read_sizes(Lines& lines, Header& header) {
  if (!lines.next()) lines.fail("the file ends before the line with the matrix's size");
  const bool is_array = header.format == Format::array;
  lines.expect(is_array ? 2 : 3, is_array ? "rows and columns" : "rows, columns and entries");
  header.size_line = lines.number();
  header.rows = static_cast<std::int32_t>(read_count(lines, 0, "rows", max_matrix_extent));
  header.cols = static_cast<std::int32_t>(read_count(lines, 1, "columns", max_matrix_extent));
  if (header.symmetry != Symmetry::general && header.rows != header.cols) {
    lines.fail("a matrix with symmetry must be square");
  }
  if (!is_array) {
    header.entries = read_count(lines, 2, "entries", max_matrix_entries);
    return;
  }
  const std::int64_t n = header.rows;
  const std::int64_t triangle = n * (header.symmetry == Symmetry::skew ? n - 1 : n + 1) / 2;
  header.entries = header.symmetry == Symmetry::general ? n * header.cols : triangle;
  if (header.entries > max_matrix_entries) {
    lines.fail(to_string(header.entries) + " entries are more than the limit of " +
               to_string(max_matrix_entries));
  }
}

std::int32_t read_index(const Lines& lines, std::size_t word, const std::string& what, std::int32_t extent) {
  const double index = lines.whole(word);
  if (index < 1 || index > extent) {
    lines.fail(what + " index " + lines.quoted(word) + " is outside 1 to " + to_string(extent) +
               (index == 0 ? "; Matrix Market counts from 1" : ""));
  }
  return static_cast<std::int32_t>(index) - 1;
}

std::complex<double> read_value(const Lines& lines, Field field, std::size_t word) {
  if (field == Field::pattern) return 1;
  if (field == Field::integer) return lines.whole(word);
  return {lines.real(word), field == Field::complex ? lines.real(word + 1) : 0};
}

MatrixEntry read_coordinates(const Lines& lines, const Header& header) {
  if (header.field == Field::pattern) {
    lines.expect(2, "a row and a column");
  } else if (header.field == Field::complex) {
    lines.expect(4, "a row, a column, a real part and an imaginary part");
  } else {
    lines.expect(3, "a row, a column and a value");
  }
  return {read_index(lines, 0, "row", header.rows), read_index(lines, 1, "column", header.cols),
          read_value(lines, header.field, 2)};
}

/// An array goes down each column, from the diagonal or just below it if it has symmetry.
MatrixEntry read_array_value(const Lines& lines, const Header& header, const MatrixEntry* previous) {
  const bool is_complex = header.field == Field::complex;
  lines.expect(is_complex ? 2 : 1,
               is_complex ? "a real part and an imaginary part" : "one value on each line");
  const std::complex<double> value = read_value(lines, header.field, 0);
  if (previous != nullptr && previous->row + 1 < header.rows)
    return {previous->row + 1, previous->col, value};
  const std::int32_t col = previous != nullptr ? previous->col + 1 : 0;
  const std::int32_t top = header.symmetry == Symmetry::skew ? col + 1 : col;
  return {header.symmetry == Symmetry::general ? 0 : top, col, value};
}

void check_diagonal(const Lines& lines, Symmetry symmetry, std::complex<double> value) {
  constexpr double rounding = 1e-14;
  if (symmetry == Symmetry::skew && value != 0.0)
    lines.fail("a skew-symmetric matrix has zeros on its diagonal");
  if (symmetry == Symmetry::hermitian && std::abs(value.imag()) > rounding * std::abs(value.real())) {
    lines.fail("a hermitian matrix has real numbers on its diagonal");
  }
}

/// Memory follows what the file holds, never what its header claims.
std::vector<Stored> read_entries(Lines& lines, const Header& header) {
  const std::string promise =
      to_string(header.entries) + " that line " + to_string(header.size_line) + " declares";
  std::vector<Stored> stored;
  while (lines.next()) {
    if (std::ssize(stored) == header.entries) lines.fail("there are more entries than the " + promise);
    const MatrixEntry entry =
        header.format == Format::coordinate
            ? read_coordinates(lines, header)
            : read_array_value(lines, header, stored.empty() ? nullptr : &stored.back().entry);
    if (entry.row == entry.col) check_diagonal(lines, header.symmetry, entry.value);
    stored.push_back({entry, lines.number()});
  }
  if (std::ssize(stored) < header.entries) {
    lines.fail("the file ends after " + to_string(stored.size()) + " entries of the " + promise);
  }
  return stored;
}

/// Adds the other triangle. A mirror image has its line negated.
void mirror(std::vector<Stored>& stored, Symmetry symmetry) {
  const std::size_t given = stored.size();
  stored.reserve(2 * given);
  for (std::size_t i = 0; i < given; ++i) {
    auto [row, col, value] = stored[i].entry;
    if (symmetry == Symmetry::skew) value = -value;
    if (symmetry == Symmetry::hermitian) value = std::conj(value);
    if (row != col) stored.push_back({{col, row, value}, -stored[i].line});
  }
}

std::vector<MatrixEntry> sum_duplicates(std::vector<Stored> stored, const Lines& lines) {
  std::ranges::sort(stored, {},
                    [](const Stored& s) { return std::tuple{s.entry.row, s.entry.col, std::abs(s.line)}; });
  std::vector<MatrixEntry> entries;
  entries.reserve(stored.size());
  std::int64_t first_line = 0;
  for (const auto& [entry, line] : stored) {
    if (entries.empty() || entries.back().row != entry.row || entries.back().col != entry.col) {
      entries.push_back(entry);
      first_line = line;
      continue;
    }
    if ((line < 0) != (first_line < 0)) {  // Two halves of a sum, or one value twice?
      lines.fail(std::abs(line), "this entry mirrors the one on line " + to_string(std::abs(first_line)) +
                                     "; keep one triangle, or declare the matrix general");
    }
    const std::complex<double> sum = entries.back().value += entry.value;
    if (!std::isfinite(sum.real()) || !std::isfinite(sum.imag())) {
      lines.fail(std::abs(line), "the sum of this entry and its duplicates is too large for a double");
    }
  }
  return entries;
}

Matrix read_matrix(std::streambuf& text, std::string name, const Admission& admit = {}) {
  Lines lines{text, name};
  Header header;
  read_banner(lines, header);
  read_sizes(lines, header);
  if (admit) admit(header.rows, header.entries);
  std::vector<Stored> stored = read_entries(lines, header);
  if (header.symmetry != Symmetry::general) mirror(stored, header.symmetry);
  Matrix matrix{.name = std::move(name),
                .rows = header.rows,
                .cols = header.cols,
                .is_complex = header.field == Field::complex,
                .entries = sum_duplicates(std::move(stored), lines)};
  if (!std::isfinite(matrix.frobenius_norm())) lines.fail("the matrix's norm is too large for a double");
  return matrix;
}

}  // namespace

double Matrix::frobenius_norm() const {
  long double squares = 0;  // Its range holds the square of any double.
  for (const MatrixEntry& entry : entries) squares += std::norm(std::complex<long double>{entry.value});
  return static_cast<double>(std::sqrt(squares));
}

Matrix read_matrix_market(const std::filesystem::path& file, const Admission& admit) {
  GzipFile text{file};
  return read_matrix(text, file, admit);
}

Matrix read_matrix_market(std::istream& text, std::string name) {
  return read_matrix(*text.rdbuf(), std::move(name));
}

}  // namespace isoctx::tools
