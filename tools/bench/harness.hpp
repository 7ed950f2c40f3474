#pragma once

// What a folder of benchmark rows builds on. Each folder defines one Suite, which suites.cpp names.

#include <cstdint>
#include <functional>
#include <isoctx/workspace.hpp>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "bench/timing.hpp"
#include "matrix_market/matrix_market.hpp"
#include "results/measurement.hpp"

namespace isoctx::bench {

/// What rows are measured with.
class Bench {
 public:
  explicit Bench(std::vector<tools::Matrix> matrices = {}) : matrices_{std::move(matrices)} {}

  /// A workspace in the shared context of device 0, made on first use and kept for the whole run.
  /// Calls of the runtime API and of CUDA libraries need `gpu().activate()`; the timers see to their own.
  [[nodiscard]] Workspace& gpu();

  /// The files of --matrix, in order. A row uses the first, and the sweep draws from all.
  [[nodiscard]] std::span<const tools::Matrix> matrices() const noexcept { return matrices_; }

 private:
  std::vector<tools::Matrix> matrices_;
  std::optional<Workspace> gpu_;
};

/// What a row measures, and thereby which way is better.
enum class Unit : std::uint8_t { seconds, seconds_per_frame, per_second, bytes };

/// The least that any implementation must do in the time of `ours`; for a rate, for one item.
/// The resource that would take longest gives the row's share of the hardware limit.
struct Work {
  double memory_bytes = 0;  ///< Read from and written to device memory.
  double fp64_flops = 0;
  double link_bytes = 0;  ///< Moved between host and device, in the busier direction.
};

/// Our code and the baseline, measured one after the other on the same input.
struct Outcome {
  Measurement ours;
  Measurement baseline;
  bool correct = false;        ///< Whether both gave the right result.
  std::string baseline_label;  ///< What the baseline was, in the form that won: "cusparseSpMM, CSR, graph".
  std::string note;            ///< Anything else that a reader needs, such as a second baseline's figure.
  Work work;
};

struct Row {
  std::string id;
  double target = 1;  ///< The ratio that the row should reach. Above 1 is better than the baseline.
  Unit unit = Unit::seconds;
  bool needs_matrix = false;  ///< Without --matrix the row is reported as skipped.
  /// An exception fails this row alone.
  std::function<Outcome(Bench&)> measure;
};

/// The ratio below which a point of the sweep counts as a cliff.
inline constexpr double sweep_target = 0.95;

struct Suite {
  std::string name;  ///< How the ids of its rows begin: "lu".
  std::vector<Row> rows;
  /// Draws a point of the sweep: a row whose id spells out the point, "lu.sweep n=37 batch=900 float", and
  /// whose `measure` needs under 4 GiB and half a second (see `brief`). Drawing itself is cheap, and uses
  /// nothing but the arguments. Empty for a suite that has no sweep.
  std::function<Row(std::mt19937_64&, std::span<const tools::Matrix>)> draw;
};

/// Every suite, in the order of the output.
[[nodiscard]] std::vector<Suite> suites();

/// Reads a --matrix. Throws InvalidArgument if `harmonic.circuit` cannot use it, at its header if that tells.
[[nodiscard]] tools::Matrix read_circuit(const std::string& file);

}  // namespace isoctx::bench
