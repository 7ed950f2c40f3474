// An unmodified program under `isoctx run`, beside the same program without it. Runs of the two take turns.

#include <algorithm>
#include <isoctx/detail/driver.hpp>
#include <memory>
#include <sstream>

#include "bench/harness.hpp"
#include "system/child.hpp"
#include "system/files.hpp"

namespace isoctx::bench {
namespace {

struct Run {
  double inner_seconds = 0;
  double whole_seconds = 0;
  double bytes = 0;
  bool correct = false;
};

struct Contest {
  std::vector<Run> ours;
  std::vector<Run> baseline;
  std::string baseline_label;

  [[nodiscard]] Outcome outcome(double Run::* figure) const {
    const auto summary = [&](const std::vector<Run>& runs) {
      std::vector<double> readings(runs.size());
      std::ranges::transform(runs, readings.begin(), figure);
      return tools::summarize(readings);
    };
    const bool correct =
        std::ranges::all_of(ours, &Run::correct) && std::ranges::all_of(baseline, &Run::correct);
    return {summary(ours), summary(baseline), correct, baseline_label};
  }
};

using Arguments = std::vector<std::string>;

/// Without arguments for `isoctx` the program runs plainly.
Run run_once(Bench& bench, Arguments command, const std::string& mode) {
  const Activation active = bench.gpu().activate();
  const std::size_t free_before = detail::free_device_bytes();

  if (!command.empty()) {
    command.insert(command.begin(), tools::beside_executable("isoctx"));
    command.emplace_back("--");
  }
  command.insert(command.end(), {tools::beside_executable("isoctx-bench-legacy"), mode});
  const tools::Exit exit = tools::run_program(command, {.timeout_seconds = 60});
  Run run{.whole_seconds = exit.seconds, .correct = exit.succeeded()};
  double free_during = 0;
  std::istringstream{exit.output.text()} >> run.inner_seconds >> free_during;
  if (run.inner_seconds == 0) throw Error{"isoctx-bench-legacy failed with " + exit.describe()};
  run.bytes = static_cast<double>(free_before) - free_during;
  return run;
}

Contest threads_contest(Bench& bench) {
  Contest contest{.baseline_label = "cuCtxCreate in each thread"};
  for (int repeat = 0; repeat < 3; ++repeat) {
    contest.ours.push_back(run_once(bench, {"run", "--model", "light"}, "threads"));
    contest.baseline.push_back(run_once(bench, {}, "contexts"));
  }
  return contest;
}

/// The cost of a launch differs by a tenth from one process to the next, so this takes more of them.
Row overhead_row(const std::string& name, double target, const Arguments& command) {
  const auto measure = [command](Bench& bench) {
    Contest contest{.baseline_label = "the program run plainly"};
    for (int repeat = 0; repeat < 45; ++repeat) {
      contest.ours.push_back(run_once(bench, command, "launches"));
      contest.baseline.push_back(run_once(bench, {}, "launches"));
    }
    return contest.outcome(&Run::inner_seconds);
  };
  return {.id = "legacy.overhead." + name, .target = target, .measure = measure};
}

}  // namespace

Suite legacy_suite() {
  // Three rows read the same runs.
  const auto threads = [contest = std::make_shared<std::optional<Contest>>()](double Run::* figure) {
    return [=](Bench& bench) {
      if (!*contest) *contest = threads_contest(bench);
      return (*contest)->outcome(figure);
    };
  };
  return {.name = "legacy",
          .rows = {{.id = "legacy.loop", .target = 30, .measure = threads(&Run::inner_seconds)},
                   {.id = "legacy.whole", .target = 5, .measure = threads(&Run::whole_seconds)},
                   {.id = "legacy.memory", .target = 7, .unit = Unit::bytes, .measure = threads(&Run::bytes)},
                   overhead_row("light", 0.95, {"run", "--model", "light"}),
                   overhead_row("isolated", 0.95, {"run", "--model", "isolated"}),
                   overhead_row("audit", 1 / 1.2, {"audit"})}};
}

}  // namespace isoctx::bench
