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

constexpr int repeats = 5;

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

/// Without a model the program runs plainly.
Run run_once(Bench& bench, const std::string& model, const std::string& mode) {
  const Activation active = bench.gpu().activate();
  std::size_t free_before = 0;
  std::size_t total = 0;
  detail::driver().MemGetInfo(&free_before, &total);

  std::vector command{tools::beside_executable("isoctx-bench-legacy"), mode};
  if (!model.empty())
    command.insert(command.begin(), {tools::beside_executable("isoctx"), "run", "--model", model, "--"});
  const tools::Exit exit = tools::run_program(command, {.timeout_seconds = 60});
  Run run{.whole_seconds = exit.seconds, .correct = exit.succeeded()};
  double free_during = 0;
  std::istringstream{exit.output.text()} >> run.inner_seconds >> free_during;
  if (run.inner_seconds == 0) throw Error{"isoctx-bench-legacy failed with " + exit.describe()};
  run.bytes = static_cast<double>(free_before) - free_during;
  return run;
}

Contest hold(Bench& bench, const std::string& model, const std::string& mode,
             const std::string& baseline_mode, std::string baseline_label) {
  Contest contest{.baseline_label = std::move(baseline_label)};
  for (int i = 0; i < repeats; ++i) {
    contest.ours.push_back(run_once(bench, model, mode));
    contest.baseline.push_back(run_once(bench, "", baseline_mode));
  }
  return contest;
}

}  // namespace

Suite legacy_suite() {
  // Three rows read the same runs.
  const auto threads = [contest = std::make_shared<std::optional<Contest>>()](double Run::* figure) {
    return [=](Bench& bench) {
      if (!*contest) *contest = hold(bench, "light", "threads", "contexts", "cuCtxCreate in each thread");
      return (*contest)->outcome(figure);
    };
  };
  const auto overhead = [](const std::string& model) {
    return Row{.id = "legacy.overhead." + model, .target = 0.95, .measure = [model](Bench& bench) {
                 return hold(bench, model, "launches", "launches", "the program run plainly")
                     .outcome(&Run::inner_seconds);
               }};
  };
  return {.name = "legacy",
          .rows = {{.id = "legacy.loop", .target = 30, .measure = threads(&Run::inner_seconds)},
                   {.id = "legacy.whole", .target = 5, .measure = threads(&Run::whole_seconds)},
                   {.id = "legacy.memory", .target = 7, .unit = Unit::bytes, .measure = threads(&Run::bytes)},
                   overhead("light"),
                   overhead("isolated")}};
}

}  // namespace isoctx::bench
