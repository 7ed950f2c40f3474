#include <fmt/format.h>

#include <algorithm>
#include <isoctx/error.hpp>

#include "cli/command.hpp"
#include "command/compare/experiment.hpp"
#include "results/measurement.hpp"
#include "results/terminal.hpp"
#include "system/child.hpp"
#include "system/gpu.hpp"

namespace isoctx::tools {
namespace {

constexpr std::size_t default_repeats = 5;

/// The runs of the program under one model.
class Runs {
 public:
  Runs(const ProgramTrial& trial, const Method& method, Model model)
      : method_{method},
        input_{trial.input},
        command_{trial.launcher, "run", "--model", name_of(model)},
        cell_{.workload = "program",
              .model = name_of(model),
              .items = 1,
              .item_name = "runs",
              .problem = command_line(trial.program)} {
    for (bool is_value_of_sms = false; const std::string& option : method.run_options) {
      if (model == Model::partitioned || !(is_value_of_sms || option.starts_with("--sms")))
        command_.push_back(option);
      is_value_of_sms = option == "--sms";
    }
    command_.emplace_back("--");
    command_.insert(command_.end(), trial.program.begin(), trial.program.end());
  }

  [[nodiscard]] const std::string& model() const noexcept { return cell_.model; }

  /// Not timed, so that neither the watch nor cold caches enter the times.
  void warm_up(bool watch_memory) {
    std::optional<MemoryWatch> memory;
    if (watch_memory) memory.emplace(method_.device);
    const Exit exit = start();
    if (memory) cell_.device_bytes = memory->stop();
    // The launcher's refusal says nothing about the model.
    constexpr std::string_view launcher = "isoctx: ";
    if (const std::string last = exit.errors.last_line();
        exit.status == exit_bad_input && last.starts_with(launcher)) {
      throw InvalidArgument{last.substr(launcher.size())};
    }
    judge(exit);
  }

  void time() {
    if (hung_) return;
    const Exit exit = start();
    wall_.push_back(exit.seconds);
    cpu_.push_back(exit.cpu_seconds);
    judge(exit);
  }

  [[nodiscard]] Cell cell() const {
    Cell cell = cell_;
    cell.correct = wrong_ == 0;
    if (wrong_ != 0)
      cell.note = fmt::format("{} of {} runs went wrong ({})", wrong_, 1 + wall_.size(), cause_);
    if (hung_) return cell;
    const Measurement time = summarize(wall_);
    cell.seconds = time.median;
    if (wall_.size() > 1) cell.spread = time.spread;
    cell.cpu_seconds = summarize(cpu_).median;
    return cell;
  }

 private:
  [[nodiscard]] Exit start() const {
    return run_program(command_, {.timeout_seconds = method_.timeout_seconds,
                                  .input = input_,
                                  .keeps_output = !method_.check.empty()});
  }

  void judge(const Exit& exit) {
    hung_ = exit.timed_out;
    if (!exit.succeeded()) {
      ++wrong_;
      cause_ = exit.describe();
    } else if (!method_.check.empty()) {
      const Exit check = run_program({"/bin/sh", "-c", method_.check},
                                     {.timeout_seconds = method_.timeout_seconds, .input = exit.output});
      if (check.succeeded()) return;
      ++wrong_;
      cause_ = "--check: " + check.describe();
      if (const std::string said = check.output.last_line();
          !said.empty() && check.errors.last_line().empty())
        cause_ += ": " + said;
    }
  }

  const Method& method_;
  std::optional<Capture> input_;
  std::vector<std::string> command_;
  Cell cell_;
  std::vector<double> wall_;
  std::vector<double> cpu_;
  std::size_t wrong_ = 0;
  std::string cause_;
  bool hung_ = false;
};

}  // namespace

std::vector<Cell> measure_program(const ProgramTrial& trial, const Method& method) {
  std::vector<Runs> all;
  all.reserve(trial.models.size());
  for (const Model model : trial.models) all.emplace_back(trial, method, model);

  // Each round starts one model further on, so that drift in the machine favours none.
  const std::size_t rounds = 1 + method.repeats.value_or(default_repeats);
  for (std::size_t step = 0; step < rounds * all.size(); ++step) {
    const std::size_t round = step / all.size();
    Runs& runs = all[(step + round) % all.size()];
    const Progress progress{step, rounds * all.size(), runs.model()};
    round == 0 ? runs.warm_up(trial.watch_memory) : runs.time();
  }
  std::vector<Cell> cells(all.size());
  std::ranges::transform(all, cells.begin(), &Runs::cell);
  return cells;
}

}  // namespace isoctx::tools
