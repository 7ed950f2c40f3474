#pragma once

// A result laid out for people: what the terminal and the HTML page both show.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "results/result.hpp"

namespace isoctx::tools {

enum class Tone : std::uint8_t { plain, faint, strong, good, bad, code };

struct Text {
  std::string text;
  Tone tone = Tone::plain;
};

/// A text for each column. If there are fewer, the last runs on across the rest.
using Line = std::vector<Text>;

struct Column {
  std::string title;
  bool right_aligned = false;
  std::size_t width = 0;  ///< The least, in a terminal.
};

struct Chart {
  struct Series {
    std::string name;
    std::vector<std::optional<double>> values;  ///< One for each of `stations`, or one alone for a bar.
  };

  std::string title;
  std::string unit;                   ///< As for `quantity`.
  std::vector<std::string> stations;  ///< Along the x axis of a line chart. Empty for a bar chart.
  std::vector<Series> series;
};

struct Section {
  std::string title;
  std::vector<Column> columns;
  std::vector<Line> lines;
  std::vector<Text> notes;
  std::vector<Chart> charts;  ///< On the page alone.

  [[nodiscard]] bool has_header() const {
    return std::ranges::any_of(columns, [](const Column& column) { return !column.title.empty(); });
  }
};

using Facts = std::vector<std::pair<std::string, std::string>>;

struct Document {
  Facts facts;
  std::vector<Section> sections;
};

[[nodiscard]] Document lay_out(const Result& result);

/// What changed from `a` to `b`. Throws InvalidArgument if different commands made them.
[[nodiscard]] Document lay_out_changes(const Result& a, const Result& b);

/// One offline page that needs no script, in the reader's light or dark scheme.
[[nodiscard]] std::string to_html(const Document& document);

// The parts of lay_out.

[[nodiscard]] Facts facts_of(const Result& result);
/// One for each workload.
[[nodiscard]] std::vector<Section> cell_sections(std::span<const Cell> cells);
[[nodiscard]] Section score_section(std::span<const Score> rows);
/// Which is the fastest right cell, or which ones noise does not tell apart.
[[nodiscard]] std::string verdict(std::span<const Cell> rivals);
/// "✓", "✗ wrong", "✗ failed" or "skipped".
[[nodiscard]] Text check_mark(std::optional<bool> correct, bool measured);

}  // namespace isoctx::tools
