#include "command/subcommands.hpp"

namespace isoctx::tools {

// It is a program of its own, since loading the workloads' math libraries would slow every `isoctx run`.
Command compare_command() {
  return {.name = "compare",
          .summary = "Measure workloads, or your own program, under each model",
          .executable = "isoctx-compare"};
}

}  // namespace isoctx::tools
