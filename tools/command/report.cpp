#include <isoctx/error.hpp>
#include <memory>

#include "cli/outputs.hpp"
#include "command/subcommands.hpp"
#include "results/terminal.hpp"
#include "system/files.hpp"

namespace isoctx::tools {
namespace {

struct ReportArguments {
  std::vector<std::string> files;
  Outputs outputs;
};

Result open_result(const std::string& file) {
  constexpr std::size_t max_bytes = std::size_t{64} << 20U;
  return from_json(read_file(file, max_bytes), file);
}

int show_report(const ReportArguments& arguments) {
  const auto& [files, outputs] = arguments;
  if (files.empty() || files.size() > 2) throw InvalidArgument{"report takes one saved result, or two"};
  outputs.require_apart_from(files);
  const Result first = open_result(files[0]);
  if (files.size() == 1) {
    outputs.write(first, [&] { print(lay_out(first), arguments.outputs.console()); });
    return exit_right;
  }
  if (!outputs.json.empty() || !outputs.csv.empty()) {
    throw InvalidArgument{"--json and --csv take one result; the changes between two can go to --html"};
  }
  Document changes = lay_out_changes(first, open_result(files[1]));
  changes.facts.insert(changes.facts.begin(), {{"A", files[0]}, {"B", files[1]}});
  if (!outputs.html.empty()) write_whole(outputs.html, to_html(changes));
  print(changes, outputs.console());
  return exit_right;
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<ReportArguments>();
  Command command{
      .name = "report",
      .summary = "Show a saved result, or what changed between two",
      .examples =
          "Examples:\n"
          "  isoctx report result.json --html result.html\n"
          "  isoctx report before.json after.json",
      .options = {{"results", "FILE", "From --json of isoctx compare, isoctx audit or isoctx-bench",
                   store(arguments->files), Values::many}},
      .action = [arguments](const auto& /*program*/) { return show_report(*arguments); }};
  arguments->outputs.add_options(command.options);
  return command;
}

}  // namespace isoctx::tools
