#pragma once

// A command line as plain data. Only command.cpp includes the parser, which is slow to compile.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace isoctx::tools {

inline constexpr int exit_right = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

/// Takes one value of an option. It refuses it by throwing InvalidArgument.
using Take = std::function<void(const std::string&)>;

enum class Values : std::uint8_t {
  one,
  none,  ///< A flag: `take` gets an empty string.
  many,  ///< The option may be repeated.
  list,  ///< The same, and commas separate values too.
};

struct Option {
  std::string name;   ///< "--model", or without the dashes a positional argument.
  std::string value;  ///< What the help calls the value: "FILE".
  std::string help;
  Take take;
  Values values = Values::one;
};

/// What `options` write to must live as long as `action`, which usually owns it through a shared_ptr.
struct Command {
  std::string name;
  std::string summary;
  std::string examples;  ///< The end of the help.
  std::vector<Option> options;
  bool takes_program = false;
  /// Gets what follows `--`, which may be nothing, and returns the exit status.
  std::function<int(const std::vector<std::string>& program)> action;
  std::vector<Command> subcommands;
  /// In place of options and an action: a program beside this one, which takes over with the arguments.
  std::string executable;
};

/// Parses the arguments of main and runs the action. Adds --help and --version. An exception becomes a
/// message and exit_failed, or exit_bad_input for InvalidArgument.
[[nodiscard]] int run_command(const Command& command, std::span<char* const> arguments);

/// Throws InvalidArgument unless all of `text` is a decimal number from `min` to `max`.
[[nodiscard]] std::int64_t parse_number(const std::string& text, std::int64_t min, std::int64_t max);
[[nodiscard]] double parse_seconds(const std::string& text);

[[nodiscard]] inline Take store(std::string& target) {
  return [&target](const std::string& text) { target = text; };
}

[[nodiscard]] inline Take store(std::vector<std::string>& target) {
  return [&target](const std::string& text) { target.push_back(text); };
}

[[nodiscard]] inline Take store(bool& target) {
  return [&target](const std::string& /*text*/) { target = true; };
}

/// For any whole-number type, or an optional one.
template <class T>
[[nodiscard]] Take store(T& target, std::int64_t min, std::int64_t max) {
  return
      [&target, min, max](const std::string& text) { target = static_cast<T>(parse_number(text, min, max)); };
}

}  // namespace isoctx::tools
