#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/harness.hpp"
#include "results/result.hpp"

namespace isoctx::bench {

/// The rows that `prefixes` select, or all if there are none. A prefix matches whole parts of an id: "lu.4"
/// does not select "lu.48". Throws InvalidArgument for one that selects nothing.
[[nodiscard]] std::vector<Row> select_rows(std::span<const Suite> all, std::span<const std::string> prefixes);

struct Sweep {
  std::uint64_t seed = 1;
  std::size_t points = 300;
};

/// Deals the points to the suites in turn, and keeps those of the suites that `prefixes` select. A point
/// depends only on the seed, its number and the matrices, so a narrower run repeats those of a wider one.
[[nodiscard]] std::vector<Row> draw_rows(std::span<const Suite> all, std::span<const std::string> prefixes,
                                         const Sweep& sweep, std::span<const tools::Matrix> matrices);

/// Measures rows, and the hardware's limits once each when a row first needs them.
class Runner {
 public:
  explicit Runner(Bench& bench) : bench_{bench} {}

  /// A row that throws is scored as failed, with the message as its note.
  [[nodiscard]] tools::Score score(const Row& row);

 private:
  void add_share(tools::Score& score, const Work& work, double seconds);

  Bench& bench_;
  std::array<std::optional<double>, 3> rates_;
};

}  // namespace isoctx::bench
