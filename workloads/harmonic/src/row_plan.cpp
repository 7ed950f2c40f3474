#include "row_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/error.hpp>
#include <utility>

#include "arguments.hpp"

namespace isoctx::detail {
namespace {

constexpr std::int32_t piece_step = 128;  // The entries that a block has in flight.

std::size_t row_count(const CsrPattern& pattern) {
  return std::max<std::size_t>(pattern.row_offsets.size(), 1) - 1;
}

/// One thread walks a whole row. That may take a small part of the time that all rows need together, or
/// the time of the launch that it saves if no row is longer.
std::size_t longest_whole_row(const CsrPattern& pattern, std::size_t samples) {
  constexpr std::size_t always = 24;
  constexpr SparseIndex worth_a_launch = 48;
  constexpr std::size_t values_per_step = 100'000;
  const auto is_long = [](SparseIndex first, SparseIndex end) { return end - first > worth_a_launch; };
  if (std::ranges::adjacent_find(pattern.row_offsets, is_long) == pattern.row_offsets.end())
    return worth_a_launch;
  return std::max(always, pattern.columns.size() * samples / values_per_step);
}

void require_square(const CsrPattern& pattern) {
  if (pattern.row_offsets.empty() && pattern.columns.empty()) return;
  require_host_memory(as_bytes(pattern.columns));
  require_offsets(pattern.row_offsets, pattern.columns.size(), "row_offsets");
  const std::size_t rows = row_count(pattern);
  require_at_most(rows, max_sparse_index, "the number of rows");
  const auto outside = std::ranges::find_if(pattern.columns, [&](SparseIndex column) {
    return column < 0 || std::cmp_greater_equal(column, rows);
  });
  if (outside != pattern.columns.end()) {
    throw InvalidArgument{
        fmt::format("entry {} has the column index {}, which is outside a matrix of {} rows",
                    outside - pattern.columns.begin(), *outside, rows)};
  }
}

}  // namespace

RowPlan::RowPlan(const CsrPattern& pattern, std::size_t samples) {
  require_square(pattern);
  const std::size_t longest = longest_whole_row(pattern, samples);
  rows.reserve(row_count(pattern));
  for (std::size_t row = 0; row + 1 < pattern.row_offsets.size(); ++row) {
    const std::int32_t end = pattern.row_offsets[row + 1];
    const std::int32_t count = end - pattern.row_offsets[row];
    if (std::cmp_less_equal(count, longest)) {
      rows.push_back({end - count, count});
      continue;
    }
    // One thread adds up a row's pieces, and sixteen share each piece: this length balances the two.
    const std::int32_t length =
        piece_step * static_cast<std::int32_t>(std::max(1.0, std::sqrt(16.0 * count) / piece_step));
    Stretch& summed = rows.emplace_back(Stretch{static_cast<std::int32_t>(pieces.size()), 0});
    for (std::int32_t left = count; left > 0; left -= length, --summed.count) {
      pieces.push_back({end - left, std::min(left, length)});
    }
  }
}

std::vector<Band> cut_into_bands(const CsrPattern& pattern, std::size_t count) {
  const std::size_t rows = row_count(pattern);
  count = std::min(count, rows);
  std::vector<Band> bands;
  SparseIndex x_rows = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto first = static_cast<std::uint32_t>(rows * i / count);
    const auto end = static_cast<std::uint32_t>(rows * (i + 1) / count);
    for (SparseIndex k = pattern.row_offsets[first]; k < pattern.row_offsets[end]; ++k) {
      x_rows = std::max(x_rows, pattern.columns[k] + 1);
    }
    bands.push_back({first, end, static_cast<std::uint32_t>(x_rows)});
  }
  return bands;
}

}  // namespace isoctx::detail
