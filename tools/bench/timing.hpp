#pragma once

#include <cstddef>
#include <functional>
#include <isoctx/workspace.hpp>
#include <string>

#include "results/measurement.hpp"

namespace isoctx::bench {

using tools::Measurement;

/// When to stop repeating. One warm-up run, which does not count, always comes first.
struct Effort {
  std::size_t min_runs = 5;
  std::size_t max_runs = 200;
  double seconds = 0.1;  ///< Between those bounds, runs go on for this long, restoring included.
};

/// For the points of the sweep. Short ones need many runs, or one stall of the host would cover most of them.
inline constexpr Effort brief{.min_runs = 3, .max_runs = 400, .seconds = 0.02};

/// Something to time. Afterwards the outputs are those of one `restore` and one `run`, ready to be checked.
struct Timed {
  std::function<void()> run;
  std::function<void()> restore;  ///< Puts back what `run` overwrites, untimed, before each run. Optional.
  Effort effort;
};

/// Seconds between two events around `run`, which queues work on the stream of `gpu` with its context
/// current.
[[nodiscard]] Measurement time_on_device(Workspace& gpu, const Timed& timed);

/// Captures what `run` queues on `stream`, and returns what queues it again as a CUDA graph.
[[nodiscard]] std::function<void()> as_graph(CUstream stream, const std::function<void()>& run);

struct BestForm {
  Measurement seconds;
  std::string form;  ///< "stream" or "graph".
};

/// The faster of time_on_device and the replay of `run` as a CUDA graph. `run` must be fit for capture.
[[nodiscard]] BestForm time_stream_or_graph(Workspace& gpu, const Timed& timed);

/// Seconds on the host's clock. `run` and `restore` each return when their work has ended.
[[nodiscard]] Measurement time_on_host(const Timed& timed);

}  // namespace isoctx::bench
