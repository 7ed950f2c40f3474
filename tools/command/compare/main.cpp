#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "cli/outputs.hpp"
#include "command/compare/experiment.hpp"
#include "results/terminal.hpp"
#include "system/child.hpp"
#include "system/gpu.hpp"

namespace isoctx::tools {
namespace {

constexpr std::int64_t max_compare_threads = 256;

struct CompareArguments {
  std::vector<Workload> known = workloads();
  std::set<std::string> named;
  std::map<std::string, std::string> sized;  ///< For each workload, one of its options that was given.
  std::vector<Contender> contenders;
  std::set<std::size_t> threads;
  Method method;
  Outputs outputs;
};

Contender parse_contender(const std::string& name) {
  if (name == "cpu") return std::nullopt;
  try {
    return parse_model(name);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("{}; cpu can be compared too", error.what())};
  }
}

/// Asks in a child, because cells are forked from this process. With no GPU it says why, in one line.
Provenance probe(const CompareArguments& arguments, std::string_view consequence) {
  const Method& method = arguments.method;
  const Exit exit = run_forked([&]() -> std::string {
    try {
      return to_json({.provenance = provenance(method.device)});
    } catch (const Unavailable& reason) {
      return reason.what();
    }
  });
  if (!exit.succeeded() && method.device != 0) throw InvalidArgument{"--device: " + exit.errors.last_line()};
  const std::string answer = exit.succeeded() ? exit.output.text() : exit.describe();
  if (answer.starts_with('{')) return from_json(answer, "the probe's output").provenance;
  if (consequence.empty()) throw Unavailable{answer};
  print({fmt::format("No GPU, so {}: {}", consequence, answer), Tone::strong}, arguments.outputs.console());
  return provenance();
}

Result compare_program(const CompareArguments& arguments, const std::vector<std::string>& program) {
  if (!arguments.named.empty() || !arguments.sized.empty() || !arguments.threads.empty() ||
      arguments.method.wait != Wait::spin) {
    throw InvalidArgument{"workloads, their sizes, --threads and --wait do not apply to a program"};
  }
  ProgramTrial trial{
      .launcher = beside_executable("isoctx"), .program = program, .input = Capture::standard_input()};
  for (const Contender contender : arguments.contenders) {
    if (!contender) throw InvalidArgument{"--models: cpu is not a model that a program can run under"};
    trial.models.push_back(*contender);
  }
  if (trial.models.empty()) trial.models.assign(all_models.begin(), all_models.end());

  Result result{.provenance = probe(arguments, "the models cannot differ")};
  trial.watch_memory = !result.provenance.device.empty();
  result.cells = measure_program(trial, arguments.method);
  return result;
}

/// All are made before any is measured, so that bad input is refused at once.
std::vector<std::pair<std::string, std::unique_ptr<Job>>> make_jobs(const CompareArguments& arguments) {
  const auto chosen = [&](const std::string& name) {
    return arguments.named.empty() || arguments.named.contains(name);
  };
  for (const auto& [workload, option] : arguments.sized) {
    if (!chosen(workload))
      throw InvalidArgument{fmt::format("{} is for {}, which was not named", option, workload)};
  }
  std::vector<std::pair<std::string, std::unique_ptr<Job>>> jobs;
  for (const Workload& workload : arguments.known) {
    if (!chosen(workload.name)) continue;
    const Progress progress{jobs.size(),
                            arguments.named.empty() ? arguments.known.size() : arguments.named.size(),
                            "making the inputs of " + workload.name};
    jobs.emplace_back(workload.name, workload.make_job());
  }
  return jobs;
}

Result compare_workloads(const CompareArguments& arguments) {
  if (!arguments.method.check.empty() || !arguments.method.run_options.empty()) {
    throw InvalidArgument{"--check and --run-option need a program after --"};
  }
  const auto jobs = make_jobs(arguments);
  std::optional<Input> input;
  for (const auto& [name, job] : jobs) input = input ? input : job->describe().input;
  if (input) arguments.outputs.require_apart_from({input->file});
  const auto threads = arguments.threads.empty() ? std::set<std::size_t>{1, 4, 8} : arguments.threads;
  std::vector<Contender> contenders = arguments.contenders;
  if (contenders.empty()) {
    contenders.assign(all_models.begin(), all_models.end());
    contenders.emplace_back();
  }

  Result result{.provenance = provenance(), .input = input};
  if (contenders != std::vector{Contender{}}) {
    const bool with_cpu = std::ranges::count(contenders, Contender{}) != 0;
    result.provenance = probe(arguments, with_cpu ? "only the cpu column is filled" : "");
  }
  if (result.provenance.device.empty()) {
    contenders = {Contender{}};
  } else {
    result.provenance.settings["wait"] = arguments.method.wait == Wait::spin ? "spin" : "sleep";
  }

  for (const auto& [name, job] : jobs) {
    for (const std::size_t count : threads) {
      for (const Contender contender : contenders) {
        const Progress progress{result.cells.size(), jobs.size() * threads.size() * contenders.size(),
                                fmt::format("{} {} x{}", name, name_of(contender), count)};
        result.cells.push_back(measure_job(name, *job, contender, count, arguments.method));
      }
    }
  }
  return result;
}

int compare(const CompareArguments& arguments, const std::vector<std::string>& program) {
  (void)default_model();  // A bad ISOCTX_MODEL is refused here, not in every cell.
  arguments.outputs.require_apart_from(program.empty() ? program : files_of(program));
  Result result = program.empty() ? compare_workloads(arguments) : compare_program(arguments, program);
  const Method& method = arguments.method;
  auto& settings = result.provenance.settings;
  if (method.device != 0) settings["device"] = std::to_string(method.device);
  if (method.repeats) settings["repeats"] = std::to_string(*method.repeats);
  if (method.timeout_seconds) settings["timeout"] = fmt::format("{} s", *method.timeout_seconds);
  if (!method.check.empty()) settings["check"] = method.check;
  if (!method.run_options.empty()) settings["run options"] = command_line(method.run_options);
  arguments.outputs.write(result, [&] { print(lay_out(result), arguments.outputs.console()); });
  const bool any_measured =
      std::ranges::any_of(result.cells, [](const Cell& cell) { return cell.correct.has_value(); });
  return result.sound() && any_measured ? exit_right : exit_failed;
}

std::vector<Option> compare_options(CompareArguments& arguments) {
  std::vector<std::string> names(arguments.known.size());
  std::ranges::transform(arguments.known, names.begin(), &Workload::name);
  const std::string listed = fmt::to_string(fmt::join(names, ", "));
  const auto take_workload = [&arguments, names, listed](const std::string& name) {
    if (std::ranges::count(names, name) == 0) {
      throw InvalidArgument{
          fmt::format("{} is not one of {}; a program of your own goes after --", name, listed)};
    }
    arguments.named.insert(name);
  };
  const auto take_model = [&all = arguments.contenders](const std::string& name) {
    if (const Contender contender = parse_contender(name); std::ranges::count(all, contender) == 0)
      all.push_back(contender);
  };
  const auto take_threads = [&arguments](const std::string& text) {
    arguments.threads.insert(parse_number(text, 1, max_compare_threads));
  };
  Method& method = arguments.method;
  const auto take_wait = [&method](const std::string& text) {
    if (text != "spin" && text != "sleep") throw InvalidArgument{text + " is neither spin nor sleep"};
    method.wait = text == "spin" ? Wait::spin : Wait::sleep;
  };
  const auto take_timeout = [&method](const std::string& text) {
    method.timeout_seconds = parse_seconds(text);
  };

  std::vector<Option> options{
      {"workloads", "NAME", listed + " (default all)", take_workload, Values::list},
      {"--models", "LIST", model_names() + ", cpu (default all)", take_model, Values::list},
      {"--threads", "LIST", "Thread counts that share the work (default 1,4,8)", take_threads, Values::list},
      {"--repeats", "N", "Timed runs of each cell (default 5 or more)", store(method.repeats, 1, 100'000)},
      {"--timeout", "SECONDS", "End a cell, or a run of the program with its children, after this long",
       take_timeout},
      {"--check", "COMMAND", "A shell command that reads the program's output and fails if it is wrong",
       store(method.check)},
      {"--run-option", "OPTION", "Pass this on to isoctx run, as in --run-option=--inherit=table",
       store(method.run_options), Values::many},
      {"--device", "N", "The GPU to use, or with a program to watch (default 0)",
       store(method.device, 0, 1023)},
      {"--wait", "HOW", "How workers wait for the GPU: spin (default) or sleep", take_wait}};
  arguments.outputs.add_options(options);
  for (const Workload& workload : arguments.known) {
    for (const Option& option : workload.options) {
      options.push_back(
          {option.name, option.value, workload.name + ": " + option.help, [&](const std::string& text) {
             option.take(text);
             arguments.sized[workload.name] = option.name;
           }});
    }
  }
  return options;
}

Command comparison() {
  const auto arguments = std::make_shared<CompareArguments>();
  return {.name = "isoctx compare",
          .summary =
              "Measures workloads, or your own program after --, under each model, and checks every result.",
          .examples =
              "Examples:\n"
              "  isoctx compare\n"
              "  isoctx compare lu --order 32 --models shared,isolated --threads 1,16\n"
              "  isoctx compare harmonic --matrix circuit.mtx.gz --html circuit.html\n"
              "  isoctx compare --check 'diff - expected.txt' --timeout 60 -- ./my_program input.dat",
          .options = compare_options(*arguments),
          .takes_program = true,
          .action = [arguments](const auto& program) { return compare(*arguments, program); }};
}

}  // namespace
}  // namespace isoctx::tools

int main(int argc, char** argv) {
  return isoctx::tools::run_command(isoctx::tools::comparison(), {argv, argv + argc});
}
