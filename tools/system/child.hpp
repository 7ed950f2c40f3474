#pragma once

// Runs a child process to its end. It has no terminal, and a process group of its own, all of which ends with
// it. It is killed with its descendants, in any group, when it runs out of time and when this process gets
// SIGINT, SIGTERM, SIGHUP or SIGQUIT. One thread at a time may run children.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace isoctx::tools {

struct ChildOptions {
  std::optional<double> timeout_seconds;
  std::optional<Capture> input;  ///< Standard input, which is otherwise empty.
  bool keeps_output = true;
};

/// How a child ended.
struct Exit {
  int status = 0;  ///< As a shell gives it: 128 plus the number of a signal.
  int signal = 0;
  bool timed_out = false;
  double seconds = 0;      ///< From start to end.
  double cpu_seconds = 0;  ///< Of all its threads, and of the children that it waited for.
  Capture output;
  Capture errors;

  [[nodiscard]] bool succeeded() const noexcept { return status == 0; }
  /// For messages: "exit status 3", with the last line of its standard error.
  [[nodiscard]] std::string describe() const;
};

/// "exit status 3", or unless `signal` is 0, "killed by SIGSEGV".
[[nodiscard]] std::string describe_ending(int status, int signal);

/// Replaces this process with a program, or throws InvalidArgument.
[[noreturn]] void become(const std::vector<std::string>& arguments);

/// As one would type it into a shell.
[[nodiscard]] std::string command_line(const std::vector<std::string>& arguments);

/// Runs a program, which is looked for on the PATH. Throws InvalidArgument if there is none of that name.
[[nodiscard]] Exit run_program(const std::vector<std::string>& arguments, const ChildOptions& options = {});

/// Calls `function` in a copy of this process, which must have one thread and must not have used CUDA.
/// What it returns is the child's output. An exception becomes its standard error and status 1.
[[nodiscard]] Exit run_forked(const std::function<std::string()>& function, const ChildOptions& options = {});

}  // namespace isoctx::tools
