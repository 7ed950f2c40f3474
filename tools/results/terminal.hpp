#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "results/document.hpp"

namespace isoctx::tools {

/// `text` with each control character replaced, so that a name cannot steer the terminal.
[[nodiscard]] std::string printable(std::string_view text);

// These write at once, in colour if the stream is a terminal and NO_COLOR is unset or empty.

void print(const Document& document, std::FILE* stream = stdout);
void print(const Text& text, std::FILE* stream = stdout);

/// Prints a table whose lines become known one by one.
class TablePrinter {
 public:
  /// Prints the title and header, with columns that are wide enough for the lines that `section` has now.
  explicit TablePrinter(const Section& section, std::FILE* stream = stdout);

  void print(const Line& line) const;

 private:
  std::vector<Column> columns_;
  std::FILE* stream_;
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
