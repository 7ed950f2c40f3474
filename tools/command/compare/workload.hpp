#pragma once

// What `isoctx compare` needs of a workload. Each is defined in the file of its name.

#include <cstddef>
#include <functional>
#include <isoctx/workspace.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "results/result.hpp"

namespace isoctx::tools {

/// A fixed amount of work in equal pieces, with inputs and results in ordinary host memory. It is made once,
/// without CUDA and without threads, and each cell then works on its own copy in a child process.
class Job {
 public:
  struct Description {
    std::size_t pieces = 0;
    std::size_t items = 0;  ///< In all pieces together.
    std::string item_name;  ///< In the plural.
    std::string problem;
    std::optional<Input> input;
  };
  struct Check {
    double error = 0;
    bool correct = false;
  };

  virtual ~Job() = default;

  [[nodiscard]] virtual Description describe() const = 0;

  /// Makes room for the results, and fills it with what no check accepts.
  virtual void clear_results() = 0;
  /// These two return with the piece's result. Threads call them at once, for different pieces.
  virtual void on_gpu(Workspace& gpu, std::size_t piece) = 0;
  virtual void on_cpu(std::size_t piece) = 0;
  [[nodiscard]] virtual Check check_results() const = 0;
};

struct Workload {
  std::string name;
  std::vector<Option> options;  ///< Its sizes, which `make_job` keeps alive and reads.
  std::function<std::unique_ptr<Job>()> make_job;
};

/// Throws InvalidArgument, which says to lower `options`, if a job of this size would crowd the host's
/// memory.
void require_host_memory(double bytes, const std::string& options);

[[nodiscard]] Workload lu_workload();
[[nodiscard]] Workload gridding_workload();
[[nodiscard]] Workload harmonic_workload();

[[nodiscard]] inline std::vector<Workload> workloads() {
  return {lu_workload(), gridding_workload(), harmonic_workload()};
}

}  // namespace isoctx::tools
