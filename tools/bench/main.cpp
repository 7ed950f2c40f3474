#include <algorithm>
#include <limits>

#include "bench/runner.hpp"
#include "cli/command.hpp"
#include "cli/outputs.hpp"
#include "results/terminal.hpp"
#include "system/gpu.hpp"

namespace isoctx::bench {
namespace {

struct Arguments {
  std::vector<std::string> only;
  std::vector<std::string> matrices;
  bool list = false;
  bool sweeping = false;
  Sweep sweep;
  tools::Outputs outputs;
};

tools::Provenance provenance_of(const Arguments& arguments) {
  tools::Provenance provenance = tools::provenance(0);
  for (const std::string& file : arguments.matrices) {
    std::string& files = provenance.settings["matrix"];
    files += (files.empty() ? "" : ", ") + file;
  }
  if (arguments.sweeping) provenance.settings["seed"] = std::to_string(arguments.sweep.seed);
  return provenance;
}

int measure(const Arguments& arguments) {
  std::vector<tools::Matrix> matrices;
  matrices.reserve(arguments.matrices.size());
  arguments.outputs.require_apart_from(arguments.matrices);
  for (const std::string& file : arguments.matrices) matrices.push_back(read_circuit(file));
  Bench bench{std::move(matrices)};
  const std::vector<Row> rows = arguments.sweeping
                                    ? draw_rows(suites(), arguments.only, arguments.sweep, bench.matrices())
                                    : select_rows(suites(), arguments.only);
  if (arguments.list) {
    for (const Row& row : rows) tools::print(tools::Text{row.id});
    return tools::exit_right;
  }

  tools::Result result{.provenance = provenance_of(arguments)};
  std::FILE* console = arguments.outputs.console();
  tools::print(tools::lay_out(result), console);
  tools::Section head = tools::score_section({});
  for (const Row& row : rows) head.columns[0].width = std::max(head.columns[0].width, row.id.size());
  const tools::TablePrinter table{head, console};
  Runner runner{bench};
  for (const Row& row : rows) {
    {
      const tools::Progress progress{result.rows.size(), rows.size(), row.id};
      result.rows.push_back(runner.score(row));
    }
    table.print(tools::score_section({&result.rows.back(), 1}).lines.front());
  }
  for (const tools::Text& note : tools::score_section(result.rows).notes) tools::print(note, console);
  arguments.outputs.write(result);
  return result.sound() ? tools::exit_right : tools::exit_failed;
}

}  // namespace
}  // namespace isoctx::bench

int main(int argc, char** argv) {
  using namespace isoctx::tools;
  isoctx::bench::Arguments arguments;
  Command command{
      .name = "isoctx-bench",
      .summary = "Measures isoctx beside the best baseline, on this machine, and checks both results.",
      .examples =
          "Examples:\n"
          "  isoctx-bench --only lu --only harmonic.large\n"
          "  isoctx-bench --matrix circuit.mtx --json bench.json\n"
          "  isoctx-bench --sweep --seed 7",
      .options = {{"--only", "PREFIX", "Only the rows whose ids begin with these parts",
                   store(arguments.only), Values::list},
                  {"--matrix", "FILE", "A Matrix Market file for harmonic.circuit; several for the sweep",
                   store(arguments.matrices), Values::many},
                  {"--sweep", "", "Draw random sizes in place of the fixed rows", store(arguments.sweeping),
                   Values::none},
                  {"--seed", "N", "What the sweep draws (default 1)",
                   store(arguments.sweep.seed, 0, std::numeric_limits<std::int64_t>::max())},
                  {"--points", "N", "How many points it draws (default 300)",
                   store(arguments.sweep.points, 1, 100'000)},
                  {"--list", "", "Name the rows and measure nothing", store(arguments.list), Values::none}},
      .action = [&](const auto& /*program*/) { return isoctx::bench::measure(arguments); }};
  arguments.outputs.add_options(command.options);
  return run_command(command, {argv, argv + argc});
}
