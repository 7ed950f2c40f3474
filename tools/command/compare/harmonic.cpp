#include "problems/harmonic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <isoctx/read_only.hpp>
#include <limits>

#include "command/compare/workload.hpp"
#include "problems/error.hpp"

namespace isoctx::tools {
namespace {

struct HarmonicSizes {
  std::string matrix;
  std::optional<std::size_t> rows;
  HarmonicShape shape{.harmonics = 15, .samples = 32};
  std::size_t products = 64;
};

class HarmonicJob : public Job {
 public:
  HarmonicJob(problems::HarmonicProblem problem, std::size_t products, std::optional<Input> input)
      : problem_{std::move(problem)},
        input_{std::move(input)},
        expected_{problems::reference_harmonic(problem_)},
        y_(products) {}

  [[nodiscard]] Description describe() const override {
    return {.pieces = y_.size(),
            .items = y_.size(),
            .item_name = "products",
            .problem = fmt::format("{} products with {} rows, {} entries, {} harmonics and {} samples",
                                   y_.size(), problem_.rows(), problem_.columns.size(),
                                   problem_.shape.harmonics, problem_.shape.samples),
            .input = input_};
  }

  void clear_results() override {
    for (auto& y : y_) y.assign(expected_.size(), std::numeric_limits<double>::quiet_NaN());
  }

  void on_gpu(Workspace& gpu, std::size_t piece) override {
    operator_.on(gpu).apply(gpu, std::span<const double>{problem_.x}, std::span{y_[piece]});
  }

  void on_cpu(std::size_t piece) override { problems::cpu_harmonic(problem_, y_[piece]); }

  [[nodiscard]] Check check_results() const override {
    double worst = 0;
    for (const auto& y : y_) worst = std::max(worst, problems::relative_error(y, expected_));
    return {worst, worst < problems::harmonic_tolerance};
  }

 private:
  problems::HarmonicProblem problem_;
  std::optional<Input> input_;
  std::vector<std::complex<double>> expected_;
  std::vector<std::vector<std::complex<double>>> y_;
  ReadOnly<HarmonicOperator> operator_{[this](Workspace& gpu) { return problem_.make_operator(gpu); }};
};

std::unique_ptr<Job> make_harmonic_job(const HarmonicSizes& sizes) {
  const auto require_room = [&](std::size_t rows, std::size_t entries) {
    const auto [harmonics, samples] = sizes.shape;
    const std::size_t row_bytes = 8 * samples + 16 * harmonics * (sizes.products + 1);
    require_host_memory(static_cast<double>(rows * row_bytes + 16 * entries * samples),
                        "--products, --harmonics, --samples or the number of rows");
  };
  if (sizes.matrix.empty()) {
    const problems::HarmonicSpec spec{.rows = sizes.rows.value_or(5000), .shape = sizes.shape};
    require_room(spec.rows, spec.rows * spec.entries_per_row);
    return std::make_unique<HarmonicJob>(problems::HarmonicProblem{spec}, sizes.products, std::nullopt);
  }
  if (sizes.rows) throw InvalidArgument{"--rows cannot go with --matrix, which has its own"};
  const Matrix matrix = problems::read_usable_matrix(sizes.matrix, sizes.shape);
  require_room(matrix.rows, matrix.entries.size());
  const double norm = matrix.frobenius_norm();
  if (norm > 1e100 || (norm > 0 && norm < 1e-100)) {  // The check squares the results.
    throw InvalidArgument{
        fmt::format("{} has a norm of {:.3g}, and results can be checked only from 1e-100 to 1e100; scale it",
                    matrix.name, norm)};
  }
  return std::make_unique<HarmonicJob>(
      problems::HarmonicProblem{matrix, sizes.shape}, sizes.products,
      Input{matrix.name, matrix.rows, matrix.cols, std::ssize(matrix.entries), norm});
}

}  // namespace

Workload harmonic_workload() {
  const auto sizes = std::make_shared<HarmonicSizes>();
  return {
      .name = "harmonic",
      .options = {{"--matrix", "FILE", "G and C, as the real and imaginary parts of a Matrix Market file",
                   store(sizes->matrix)},
                  {"--rows", "N", "rows of a random matrix (default 5000)",
                   store(sizes->rows, 1, max_matrix_extent)},
                  {"--harmonics", "N", "how many (default 15)", store(sizes->shape.harmonics, 1, 4096)},
                  {"--samples", "N", "points in time (default 32)", store(sizes->shape.samples, 1, 16384)},
                  {"--products", "N", "times that the operator is applied (default 64)",
                   store(sizes->products, 1, 100'000)}},
      .make_job = [sizes] { return make_harmonic_job(*sizes); }};
}

}  // namespace isoctx::tools
