#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isoctx::tools {

/// What repeated readings of one quantity come to.
struct Measurement {
  double median = 0;
  double spread = 0;  ///< Half the interquartile range, in the unit of the median.

  /// The same readings in another unit: `time.scaled(1.0 / frames)`.
  [[nodiscard]] Measurement scaled(double factor) const { return {median * factor, spread * factor}; }
  /// The rate at which a run of this many seconds does `items`.
  [[nodiscard]] Measurement rate(double items) const { return scaled(items / (median * median)); }
};

/// `readings` must not be empty.
[[nodiscard]] Measurement summarize(std::vector<double> readings);

/// Whether two medians are further apart than twice their spreads together, and than 3%: a spread within one
/// process does not show what changes from one process to the next.
[[nodiscard]] bool distinct(const Measurement& a, const Measurement& b);

/// Three digits in a fitting multiple of `unit`, which is "s", "s/frame", "1/s" or "B": "1.25 ms", "771 k/s".
[[nodiscard]] std::string quantity(double value, std::string_view unit);

/// The same with the spread, if that is known: "1.25 ms ±2%".
[[nodiscard]] std::string quantity(double value, std::optional<double> spread, std::string_view unit);

/// Three significant digits, and no exponent.
[[nodiscard]] std::string rounded(double value);

}  // namespace isoctx::tools
