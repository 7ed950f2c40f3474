#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "results/document.hpp"

namespace isoctx::tools {

/// `text` with each control character replaced, so that a name cannot steer the terminal.
[[nodiscard]] std::string printable(std::string_view text);

// These write to standard output at once, in colour if that is a terminal and NO_COLOR is unset or empty.

void print(const Document& document);
void print(const Text& text);

/// Prints a table whose lines become known one by one.
class TablePrinter {
 public:
  /// Prints the title and header, with columns that are wide enough for the lines that `section` has now.
  explicit TablePrinter(const Section& section);

  void print(const Line& line) const;

 private:
  std::vector<Column> columns_;
};

/// Shows which step is running, on standard error if that is a terminal, until the end of the scope.
class [[nodiscard]] Progress {
 public:
  Progress(std::size_t done, std::size_t steps, std::string_view what);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
};

}  // namespace isoctx::tools
