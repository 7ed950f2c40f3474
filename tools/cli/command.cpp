#include "cli/command.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <csignal>
#include <isoctx/error.hpp>
#include <new>
#include <string_view>

#include "results/terminal.hpp"
#include "system/child.hpp"
#include "system/files.hpp"

namespace isoctx::tools {
namespace {

template <class T>
bool parse_all(const std::string& text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

void declare(CLI::App& app, const Option& option) {
  const auto take = [&option](const std::string& value) {
    try {
      if (value.empty() && option.values != Values::none) throw InvalidArgument{"the value is empty"};
      option.take(value);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{option.name + ": " + error.what()};
    }
  };
  if (option.values == Values::none) {
    app.add_flag_callback(option.name, [take] { take({}); }, option.help);
    return;
  }
  const CLI::callback_t take_all = [take](const CLI::results_t& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  CLI::Option* added = app.add_option(option.name, take_all, option.help)->type_name(option.value);
  if (option.values != Values::one) added->take_all()->allow_extra_args(added->get_positional());
  if (option.values == Values::list) added->delimiter(',');
}

void declare(CLI::App& app, const Command& command) {
  app.footer(command.examples);
  for (const Option& option : command.options) declare(app, option);
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.summary), subcommand);
  }
}

int parse_and_run(const Command& command, std::span<char* const> arguments) {
  for (const Command& subcommand : command.subcommands) {
    if (!subcommand.executable.empty() && arguments.size() > 1 && arguments[1] == subcommand.name) {
      std::vector<std::string> program{arguments.begin() + 1, arguments.end()};
      program.front() = beside_executable(subcommand.executable);
      become(program);
    }
  }

  CLI::App app{command.summary, command.name};
  app.get_formatter()->column_width(24);
  app.set_version_flag("--version", command.name + " " ISOCTX_VERSION);
  app.require_subcommand(0, 1);
  declare(app, command);

  const auto dashes = std::ranges::find(arguments, std::string_view{"--"});
  const auto chosen_command = [&] {
    const auto named = std::ranges::find_if(command.subcommands,
                                            [&](const Command& one) { return app.got_subcommand(one.name); });
    return named != command.subcommands.end() ? &*named : &command;
  };
  try {
    app.parse(static_cast<int>(dashes - arguments.begin()), arguments.data());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const bool lacks_dashes = chosen_command()->takes_program && dashes == arguments.end();
    throw InvalidArgument{std::string{error.what()} +
                          (lacks_dashes ? " (a program goes after --; see --help)" : " (see --help)")};
  }

  const Command* chosen = chosen_command();
  if (!chosen->action) {
    std::cerr << app.help();
    return exit_bad_input;
  }
  if (dashes == arguments.end()) return chosen->action({});
  if (!chosen->takes_program) throw InvalidArgument{chosen->name + " takes no program after --"};
  if (dashes + 1 == arguments.end()) throw InvalidArgument{"a program must follow --"};
  return chosen->action({dashes + 1, arguments.end()});
}

}  // namespace

int run_command(const Command& command, std::span<char* const> arguments) {
  const auto complain = [&](std::string_view message, int status) {
    std::cerr << command.name << ": " << printable(message) << '\n';
    return status;
  };
  // A closed pipe must not cost the result files. Unlike SIG_IGN, a handler does not pass to other programs.
  if (std::signal(SIGPIPE, [](int /*signal*/) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
  // A closed standard stream would give its number to the next file that is opened.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  try {
    const int status = parse_and_run(command, arguments);
    const bool printed = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return printed ? status : complain("cannot write to standard output", exit_failed);
  } catch (const InvalidArgument& error) {
    return complain(error.what(), exit_bad_input);
  } catch (const std::bad_alloc&) {
    return complain("out of host memory", exit_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_failed);
  }
}

std::int64_t parse_number(const std::string& text, std::int64_t min, std::int64_t max) {
  if (std::int64_t value = 0; parse_all(text, value) && value >= min && value <= max) return value;
  throw InvalidArgument{text + " is not a whole number from " + std::to_string(min) + " to " +
                        std::to_string(max)};
}

double parse_seconds(const std::string& text) {
  if (double value = 0; parse_all(text, value) && value > 0 && value <= 1e6) return value;
  throw InvalidArgument{text + " is not a number of seconds above 0 and up to 1000000"};
}

}  // namespace isoctx::tools
