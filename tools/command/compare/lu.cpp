#include "problems/lu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <isoctx/lu.hpp>
#include <limits>

#include "command/compare/workload.hpp"

namespace isoctx::tools {
namespace {

struct LuSizes {
  std::size_t order = 64;
  std::size_t systems = 2048;
};

class LuJob : public Job {
 public:
  explicit LuJob(const LuSizes& sizes)
      : order_{sizes.order},
        systems_{sizes.systems},
        pieces_{std::min<std::size_t>(sizes.systems, 64)},
        problem_{LuBatch{LuShape{.order = sizes.order}, sizes.systems}, 1} {}

  [[nodiscard]] Description describe() const override {
    return {.pieces = pieces_,
            .items = systems_,
            .item_name = "systems",
            .problem = fmt::format("{} dense systems of order {} in {} batches", systems_, order_, pieces_)};
  }

  void clear_results() override { x_.assign(problem_.b.size(), std::numeric_limits<double>::quiet_NaN()); }

  void on_gpu(Workspace& gpu, std::size_t piece) override {
    const std::size_t count = start(piece + 1) - start(piece);
    const auto part = [&](auto& all, std::size_t each) {
      return std::span{all}.subspan(start(piece) * each, count * each);
    };
    const LuBatch batch{LuShape{.order = order_}, count};
    for (const LuStatus status : lu_solve(gpu, batch, part(problem_.a, order_ * order_),
                                          part(problem_.b, order_), part(x_, order_))) {
      check(status);
    }
  }

  void on_cpu(std::size_t piece) override {
    for (std::size_t system = start(piece); system < start(piece + 1); ++system) {
      problems::solve_on_cpu(problem_, system, x_);
    }
  }

  [[nodiscard]] Check check_results() const override {
    return {problem_.backward_error(x_) * std::numeric_limits<double>::epsilon(), problem_.solved_by(x_)};
  }

 private:
  [[nodiscard]] std::size_t start(std::size_t piece) const { return piece * systems_ / pieces_; }

  std::size_t order_;
  std::size_t systems_;
  std::size_t pieces_;
  problems::LuProblem<double> problem_;
  std::vector<double> x_;
};

}  // namespace

Workload lu_workload() {
  const auto sizes = std::make_shared<LuSizes>();
  return {.name = "lu",
          .options = {{"--order", "N", "rows of each system (default 64)", store(sizes->order, 1, 8192)},
                      {"--systems", "N", "how many (default 2048)", store(sizes->systems, 1, 100'000'000)}},
          .make_job = [sizes] {
            const std::size_t numbers = sizes->systems * sizes->order * (sizes->order + 2);
            require_host_memory(static_cast<double>(numbers * sizeof(double)), "--order or --systems");
            return std::make_unique<LuJob>(*sizes);
          }};
}

}  // namespace isoctx::tools
