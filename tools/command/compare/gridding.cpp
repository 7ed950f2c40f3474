#include "problems/gridding.hpp"

#include <fmt/format.h>

#include <limits>

#include "command/compare/workload.hpp"
#include "problems/error.hpp"

namespace isoctx::tools {
namespace {

class GriddingJob : public Job {
 public:
  explicit GriddingJob(const problems::GriddingSpec& spec)
      : problem_{spec},
        gridding_{spec.shape},
        expected_{problems::reference_adjoint(spec.shape, problem_.matrices(), problem_.samples)} {}

  [[nodiscard]] Description describe() const override {
    const GriddingShape& shape = problem_.shape;
    return {.pieces = problem_.frames(),
            .items = problem_.frames(),
            .item_name = "frames",
            .problem = fmt::format("{} frames of {} samples from {} coils, each onto a {} x {} grid",
                                   problem_.frames(), shape.samples, shape.coils, shape.height, shape.width)};
  }

  void clear_results() override { grids_.assign(expected_.size(), std::numeric_limits<float>::quiet_NaN()); }

  void on_gpu(Workspace& gpu, std::size_t piece) override {
    const GriddingFrame frame = problem_.frame(piece);
    gridding_.adjoint(gpu, frame.matrix, frame.samples, grid(piece));
  }

  void on_cpu(std::size_t piece) override {
    problems::cpu_adjoint(problem_.shape, problem_.frame(piece), grid(piece));
  }

  [[nodiscard]] Check check_results() const override {
    const double error = problems::relative_error(grids_, expected_);
    return {error, error < problems::gridding_tolerance};
  }

 private:
  [[nodiscard]] std::span<Gridding::Complex> grid(std::size_t frame) {
    const std::size_t size = problem_.shape.cells() * problem_.shape.coils;
    return std::span{grids_}.subspan(frame * size, size);
  }

  problems::GriddingProblem problem_;
  Gridding gridding_;
  std::vector<Gridding::Complex> expected_;
  std::vector<Gridding::Complex> grids_;
};

}  // namespace

Workload gridding_workload() {
  const auto spec = std::make_shared<problems::GriddingSpec>(problems::GriddingSpec{.frames = 32});
  GriddingShape& shape = spec->shape;
  return {.name = "gridding",
          .options = {{"--frames", "N", "how many (default 32)", store(spec->frames, 1, 100'000)},
                      {"--grid", "N", "cells along each side (default 160)", store(shape.width, 8, 4096)},
                      {"--points", "N", "samples of each frame (default 3000)",
                       store(shape.samples, 1, 10'000'000)},
                      {"--coils", "N", "receiver coils (default 12)", store(shape.coils, 1, 256)}},
          .make_job = [spec, &shape] {
            shape.height = shape.width;
            const std::size_t entries = shape.samples * spec->kernel_width * spec->kernel_width;
            const std::size_t frame_bytes =
                16 * entries + 8 * shape.coils * (2 * shape.cells() + shape.samples);
            require_host_memory(static_cast<double>(spec->frames * frame_bytes),
                                "--frames, --grid, --points or --coils");
            return std::make_unique<GriddingJob>(*spec);
          }};
}

}  // namespace isoctx::tools
