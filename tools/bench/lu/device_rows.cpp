#include <fmt/core.h>

#include <algorithm>
#include <isoctx/lu.hpp>
#include <map>

#include "bench/lu/rows.hpp"
#include "bench/lu/vendor.hpp"
#include "problems/lu.hpp"

namespace isoctx::bench::lu {
namespace {

constexpr std::size_t vendor_streams = 8;
/// Up to this many systems, and from this order on, cuSOLVER is tried too.
constexpr std::size_t singly_count = 16;
constexpr std::size_t singly_order = 64;
/// Below this the launch counts, and our side too may be a graph, as the vendor's always may.
constexpr double launch_bound_seconds = 12e-6;

LuBatch in_layout(const LuBatch& batch, Layout layout) {
  std::vector<LuShape> shapes;
  shapes.reserve(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    shapes.push_back({batch[i].shape.order, batch[i].shape.right_hand_sides, layout});
  }
  const bool uniform = std::ranges::count(shapes, shapes.front()) == std::ssize(shapes);
  return uniform ? LuBatch{shapes.front(), shapes.size()} : LuBatch{shapes};
}

/// A problem on the device. Both sides solve it in place, in a copy that is restored before each run.
template <LuScalar T>
class Contest {
 public:
  Contest(Workspace& gpu, const LuBatch& batch, const Effort& effort)
      : gpu_{gpu},
        effort_{effort},
        problem_{batch, 1},
        original_a_{gpu.upload(problem_.a)},
        original_b_{gpu.upload(problem_.b)},
        a_{gpu.allocate<T>(problem_.a.size())},
        x_{gpu.allocate<T>(problem_.b.size())} {}

  [[nodiscard]] Measurement ours(Layout layout) {
    problem_.batch = in_layout(problem_.batch, layout);
    auto status = gpu_.allocate<LuStatus>(problem_.batch.size());
    const Timed solve = timed([&] { lu_solve(gpu_, problem_.batch, a_, x_, x_, status); });
    Measurement seconds = time_on_device(gpu_, solve);
    if (seconds.median < launch_bound_seconds) seconds = time_stream_or_graph(gpu_, solve).seconds;
    const auto faults = gpu_.download(status);
    const auto reported =
        static_cast<std::size_t>(std::ranges::count(faults, LuFault::singular, &LuStatus::fault));
    correct_ = check_solutions() == reported && correct_;
    return seconds;
  }

  /// Times the vendor, and completes the outcome.
  [[nodiscard]] Outcome against_vendor(Measurement ours) {
    problem_.batch = in_layout(problem_.batch, Layout::column_major);
    auto batches = batches_by_order();
    std::vector<Workspace> streams;
    while (batches.size() > 1 && streams.size() < vendor_streams) streams.emplace_back(gpu_.domain());
    const auto solve = [&] {
      for (const Workspace& side : streams) side.stream().wait(gpu_.stream());
      for (std::size_t i = 0; i < batches.size(); ++i) {
        batches[i].solve(cublas(streams.empty() ? gpu_ : streams[i % vendor_streams]));
      }
      for (const Workspace& side : streams) gpu_.stream().wait(side.stream());
    };
    const auto [seconds, form] = time_stream_or_graph(gpu_, timed(solve));
    check_solutions();
    Outcome outcome{.ours = ours,
                    .baseline = seconds,
                    .baseline_label = fmt::format("cuBLAS getrfBatched + getrsBatched, {}{}",
                                                  streams.empty() ? "" : "by size on 8 streams, ", form),
                    .work = work()};
    if (batches.size() == 1 && problem_.batch.size() <= singly_count &&
        problem_.batch[0].shape.order >= singly_order) {
      const auto singly = time_on_device(gpu_, timed([&] { batches.front().solve_singly(gpu_); }));
      check_solutions();
      if (singly.median < seconds.median) {
        outcome.baseline = singly;
        outcome.baseline_label = "cuSOLVER getrf + getrs for each";
      }
    }
    outcome.correct = correct_;
    return outcome;
  }

 private:
  [[nodiscard]] Timed timed(const std::function<void()>& run) {
    const auto restore = [this] {
      gpu_.copy(original_a_, a_);
      gpu_.copy(original_b_, x_);
    };
    return {.run = run, .restore = restore, .effort = effort_};
  }

  [[nodiscard]] std::vector<VendorBatch<T>> batches_by_order() {
    std::map<std::size_t, std::vector<LuSystem>, std::greater<>> by_order;
    const LuBatch& batch = problem_.batch;
    for (std::size_t i = 0; i < batch.size(); ++i) by_order[batch[i].shape.order].push_back(batch[i]);
    std::vector<VendorBatch<T>> batches;
    batches.reserve(by_order.size());
    for (const auto& [order, systems] : by_order) batches.emplace_back(gpu_, systems, a_.data(), x_.data());
    return batches;
  }

  /// Among very many random float matrices, one may be singular to the last bit, and have no solution.
  /// Returns how many were.
  std::size_t check_solutions() {
    const auto x = gpu_.download(x_);
    const std::size_t count = problem_.batch.size();
    std::size_t wrong = 0;
    std::size_t singular = 0;
#pragma omp parallel for schedule(guided) reduction(+ : wrong, singular)
    for (std::size_t i = 0; i < count; ++i) {
      if (!problem_.solved_by(x, i)) ++(std::isinf(problem_.backward_error(x, i)) ? singular : wrong);
    }
    const bool single = sizeof(std::real(T{})) == sizeof(float);
    correct_ = correct_ && wrong == 0 && singular <= (single ? (count + 90'000) / 100'000 : 0);
    return singular;
  }

  [[nodiscard]] Work work() const {
    Work work{.memory_bytes = static_cast<double>(a_.size_bytes() + 2 * x_.size_bytes())};
    for (std::size_t i = 0; i < problem_.batch.size(); ++i) {
      const auto n = static_cast<double>(problem_.batch[i].shape.order);
      const auto columns = static_cast<double>(problem_.batch[i].shape.right_hand_sides);
      work.fp64_flops += for_type<T>(0, 2, 0, 8) * n * n * (n / 3 + columns);
    }
    return work;
  }

  Workspace& gpu_;
  Effort effort_;
  problems::LuProblem<T> problem_;
  Buffer<T> original_a_;
  Buffer<T> original_b_;
  Buffer<T> a_;
  Buffer<T> x_;
  bool correct_ = true;
};

}  // namespace

template <LuScalar T>
Outcome on_device(Bench& bench, const LuBatch& batch, const Effort& effort) {
  Contest<T> contest{bench.gpu(), batch, effort};
  return contest.against_vendor(contest.ours(batch[0].shape.layout));
}

template <LuScalar T>
Outcome in_both_layouts(Bench& bench, std::size_t order, std::size_t count) {
  Contest<T> contest{bench.gpu(), LuBatch{{.order = order}, count}, {.seconds = 0.05}};
  const Measurement by_rows = contest.ours(Layout::row_major);
  Outcome outcome = contest.against_vendor(contest.ours(Layout::column_major));
  outcome.note = fmt::format("row-major: {:.1f} us", by_rows.median * 1e6);
  return outcome;
}

#define ISOCTX_INSTANTIATE(T)                                           \
  template Outcome on_device<T>(Bench&, const LuBatch&, const Effort&); \
  template Outcome in_both_layouts<T>(Bench&, std::size_t, std::size_t);
ISOCTX_INSTANTIATE(float)
ISOCTX_INSTANTIATE(double)
ISOCTX_INSTANTIATE(std::complex<float>)
ISOCTX_INSTANTIATE(std::complex<double>)

}  // namespace isoctx::bench::lu
