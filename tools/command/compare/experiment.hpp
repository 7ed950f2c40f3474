#pragma once

#include <cstddef>
#include <isoctx/model.hpp>
#include <isoctx/settings.hpp>
#include <optional>
#include <string>
#include <vector>

#include "command/compare/workload.hpp"
#include "results/result.hpp"
#include "system/files.hpp"

namespace isoctx::tools {

/// A model, or nothing for the CPU alone.
using Contender = std::optional<Model>;

[[nodiscard]] inline std::string name_of(Contender contender) {
  return std::string{contender ? to_string(*contender) : "cpu"};
}

/// How every cell of one comparison is measured.
struct Method {
  int device = 0;
  Wait wait = Wait::spin;
  std::optional<std::size_t> repeats;
  std::optional<double> timeout_seconds;
  std::string check;                     ///< A shell command that judges a program's output.
  std::vector<std::string> run_options;  ///< For `isoctx run`, beside the model.
};

/// Measures `job` in a child process. This process must have one thread and must not have used CUDA.
[[nodiscard]] Cell measure_job(const std::string& workload, Job& job, Contender contender,
                               std::size_t threads, const Method& method);

struct ProgramTrial {
  std::string launcher;  ///< The isoctx command, whose `run` starts the program.
  std::vector<std::string> program;
  std::vector<Model> models;
  bool watch_memory = false;
  std::optional<Capture> input;  ///< Each run reads it from the start.
};

/// Measures the user's program, and gives a cell for each model.
[[nodiscard]] std::vector<Cell> measure_program(const ProgramTrial& trial, const Method& method);

}  // namespace isoctx::tools
