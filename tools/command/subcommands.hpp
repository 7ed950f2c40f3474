#pragma once

// Each subcommand is defined in the file of its name.

#include <vector>

#include "cli/command.hpp"

namespace isoctx::tools {

[[nodiscard]] Command info_command();
[[nodiscard]] Command compare_command();
[[nodiscard]] Command run_program_command();
[[nodiscard]] Command audit_command();
[[nodiscard]] Command report_command();

[[nodiscard]] inline std::vector<Command> subcommands() {
  return {
      info_command(), compare_command(), run_program_command(), audit_command(), report_command(),
  };
}

}  // namespace isoctx::tools
