#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>

namespace isoctx::test {

/// The folder of this test program, which also holds the command and the examples.
[[nodiscard]] std::filesystem::path program_folder();

struct Outcome {
  int status;          ///< As a shell reports it: 128 plus the signal, for a program that one ended.
  std::string output;  ///< Standard output and standard error.

  friend std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
    return out << "status " << outcome.status << ", output:\n" << outcome.output;
  }
};

/// Runs a shell command with program_folder() first on its PATH.
[[nodiscard]] Outcome shell(const std::string& command);

/// Whether `claim` returns true in the child of a fork, within ten seconds.
[[nodiscard]] bool holds_after_fork(const std::function<bool()>& claim);

}  // namespace isoctx::test
