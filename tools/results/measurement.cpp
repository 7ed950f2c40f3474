#include "results/measurement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace isoctx::tools {

Measurement summarize(std::vector<double> readings) {
  std::ranges::sort(readings);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(readings.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const auto above = static_cast<std::size_t>(std::ceil(place));
    return std::lerp(readings.at(below), readings.at(above), place - std::floor(place));
  };
  return {.median = quantile(0.5), .spread = (quantile(0.75) - quantile(0.25)) / 2};
}

bool distinct(const Measurement& a, const Measurement& b) {
  return std::abs(a.median - b.median) >
         std::max(2 * (a.spread + b.spread), 0.03 * std::min(a.median, b.median));
}

std::string rounded(double value) {
  return fmt::format("{:.{}f}", value, value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

std::string quantity(double value, std::string_view unit) {
  // In the smallest multiple that leaves three digits before the point.
  const auto scaled = [](double amount, std::initializer_list<const char*> prefixes, std::string_view name) {
    const auto* prefix = prefixes.begin();
    for (; amount >= 999.5 && prefix + 1 != prefixes.end(); ++prefix) amount /= 1000;
    return fmt::format("{} {}{}", rounded(amount), *prefix, name);
  };
  if (unit == "B") return fmt::format("{:.0f} MiB", value / (1 << 20));
  if (unit == "1/s") return scaled(value, {"", "k", "M", "G"}, "/s");
  if (unit == "s" || unit.starts_with("s/")) return scaled(value * 1e9, {"n", "u", "m", ""}, unit);
  return fmt::format("{} {}", rounded(value), unit);
}

std::string quantity(double value, std::optional<double> spread, std::string_view unit) {
  return quantity(value, unit) + (spread && value > 0 ? fmt::format(" ±{:.0f}%", 100 * *spread / value) : "");
}

}  // namespace isoctx::tools
