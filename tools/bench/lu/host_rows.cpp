#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <isoctx/batch_solver.hpp>
#include <limits>
#include <map>

#include "bench/lu/rows.hpp"
#include "bench/lu/vendor.hpp"
#include "lapack/lapack.hpp"
#include "problems/lu.hpp"

namespace isoctx::bench::lu {
namespace {

constexpr std::size_t threads = 16;
constexpr std::size_t blocking_systems = 64 * threads;
constexpr std::size_t queued_bytes = std::size_t{256} << 20U;

/// Column-major systems in ordinary host memory, of which each thread has an equal share.
class Load {
 public:
  using Share = std::function<void(std::size_t thread, std::size_t first, std::size_t end)>;

  Load(std::size_t order, std::size_t count)
      : shape{.order = order, .layout = Layout::column_major}, problem{LuBatch{shape, count}, 1} {}

  [[nodiscard]] std::span<const double> a(std::size_t i) const {
    return part(std::span{problem.a}, i, shape.order);
  }
  [[nodiscard]] std::span<const double> b(std::size_t i) const { return part(std::span{problem.b}, i, 1); }
  [[nodiscard]] std::span<double> x(std::size_t i) { return part(std::span{x_}, i, 1); }

  /// Systems per second when every thread runs `share`. Checks the solutions.
  [[nodiscard]] Measurement rate(const Share& share, const std::function<void()>& restore = {}) {
    const auto clear = [&] {
      x_.assign(problem.b.size(), std::numeric_limits<double>::quiet_NaN());
      if (restore) restore();
    };
    const auto seconds =
        time_on_host({.run = [&] { on_each_thread(share); }, .restore = clear, .effort = {.seconds = 0.05}});
    on_each_thread([&](std::size_t /*thread*/, std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        if (!problem.solved_by(x_, i)) correct_ = false;
      }
    });
    return seconds.rate(static_cast<double>(problem.batch.size()));
  }

  /// The rate of OpenBLAS, which overwrites its matrix: in place on a copy that is made beforehand, or on one
  /// that each thread makes in its cache, whichever is faster.
  [[nodiscard]] Measurement lapack_rate() {
    std::vector<double> factors;
    const auto in_place = [&](std::size_t /*thread*/, std::size_t first, std::size_t end) {
      std::vector<int> pivots(shape.order);
      for (std::size_t i = first; i < end; ++i)
        lapack::gesv(part(std::span{factors}, i, shape.order), std::span{pivots}, x(i));
    };
    const auto in_cache = [&](std::size_t /*thread*/, std::size_t first, std::size_t end) {
      std::vector<int> pivots(shape.order);
      std::vector<double> own(a(0).size());
      for (std::size_t i = first; i < end; ++i) {
        std::ranges::copy(a(i), own.begin());
        lapack::gesv(std::span{own}, std::span{pivots}, x(i));
      }
    };
    return std::ranges::max(rate(in_place, [&] { factors = problem.a, x_ = problem.b; }),
                            rate(in_cache, [&] { x_ = problem.b; }), {}, &Measurement::median);
  }

  /// Our rate under `shared` and the baseline's, with ours under the other models as a note. The rates drift
  /// by more than the models differ, so all take turns.
  [[nodiscard]] Outcome compare(
      const std::function<void(BatchSolver<double>&, std::size_t, std::size_t)>& share,
      const std::function<Measurement()>& baseline) {
    constexpr std::size_t turns = 5;
    std::map<Model, BatchSolver<double>> solvers;
    std::map<Model, std::vector<double>> rates;
    std::vector<double> baseline_rates;
    while (baseline_rates.size() < turns) {
      for (const Model model : all_models) {
        const BatchSolverOptions options{.model = model, .settings = {.launches = Launches::isoctx_only}};
        auto& solver = solvers.try_emplace(model, options).first->second;
        rates[model].push_back(rate([&](std::size_t /*thread*/, std::size_t first, std::size_t end) {
                                 share(solver, first, end);
                               }).median);
      }
      baseline_rates.push_back(baseline().median);
    }
    Outcome outcome{.ours = tools::summarize(rates.extract(Model::shared).mapped()),
                    .baseline = tools::summarize(baseline_rates),
                    .work = {.link_bytes = static_cast<double>(a(0).size_bytes() + b(0).size_bytes())}};
    for (const auto& [model, readings] : rates) {
      outcome.note += fmt::format("{}{}: {:.0f}k/s", outcome.note.empty() ? "" : ", ", to_string(model),
                                  tools::summarize(readings).median / 1e3);
    }
    return outcome;
  }

  [[nodiscard]] bool correct() const { return correct_; }

  const LuShape shape;
  const problems::LuProblem<double> problem;

 private:
  template <class T>
  [[nodiscard]] std::span<T> part(std::span<T> all, std::size_t system, std::size_t columns) const {
    return all.subspan(system * shape.order * columns, shape.order * columns);
  }

  void on_each_thread(const Share& share) const {
    const std::size_t each = problem.batch.size() / threads;
    std::vector<std::exception_ptr> errors(threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (std::size_t thread = 0; thread < threads; ++thread) {
      try {
        share(thread, thread * each, (thread + 1) * each);
      } catch (...) {
        errors[thread] = std::current_exception();
      }
    }
    for (const auto& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  std::vector<double> x_;
  std::atomic<bool> correct_ = true;
};

/// One thread's stream, handle and buffers for solving with cuBLAS.
class VendorThread {
 public:
  VendorThread(const std::shared_ptr<Domain>& domain, const LuShape& shape)
      : gpu_{domain},
        pinned_{gpu_.allocate_pinned<double>(shape.order * (shape.order + 1))},
        device_{gpu_.allocate<double>(pinned_.size())},
        batch_{gpu_, std::array{LuSystem{shape, 0, shape.order * shape.order}}, device_.data(),
               device_.data()} {}

  enum class Form : std::uint8_t { stream, graph };

  void solve(Load& load, std::size_t first, std::size_t end, Form form) {
    const auto active = gpu_.activate();
    cublasHandle_t handle = cublas(gpu_);
    const std::size_t a_size = load.a(0).size();
    const auto solution = std::span{pinned_}.subspan(a_size);
    const auto queue = [&] {
      gpu_.upload_async(pinned_, device_);
      batch_.solve(handle);
      gpu_.download_async(device_.span().subspan(a_size), solution);
    };
    if (form == Form::graph && !replay_) replay_ = as_graph(gpu_.stream().get(), queue);
    for (std::size_t i = first; i < end; ++i) {
      std::ranges::copy(load.a(i), pinned_.begin());
      std::ranges::copy(load.b(i), solution.begin());
      form == Form::graph ? replay_() : queue();
      gpu_.stream().synchronize();
      std::ranges::copy(solution, load.x(i).begin());
    }
  }

 private:
  Workspace gpu_;
  PinnedBuffer<double> pinned_;
  Buffer<double> device_;
  VendorBatch<double> batch_;
  std::function<void()> replay_;
};

}  // namespace

Outcome blocking(Bench& bench, std::size_t order) {
  Load load{order, blocking_systems};
  const auto ours = [&](BatchSolver<double>& solver, std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i)
      check(solver.solve(load.shape, load.a(i), load.b(i), load.x(i)));
  };
  std::vector<VendorThread> vendor;
  vendor.reserve(threads);
  while (vendor.size() < threads) vendor.emplace_back(bench.gpu().domain(), load.shape);
  const auto theirs = [&](VendorThread::Form form) {
    return load.rate([&](std::size_t thread, std::size_t first, std::size_t end) {
      vendor[thread].solve(load, first, end, form);
    });
  };
  Measurement by_stream;
  Measurement by_graph;
  Outcome outcome = load.compare(ours, [&] {
    by_stream = theirs(VendorThread::Form::stream);
    by_graph = theirs(VendorThread::Form::graph);
    return std::ranges::max(by_stream, by_graph, {}, &Measurement::median);
  });
  outcome.baseline_label = "cuBLAS with a handle, stream and pinned buffer per thread";
  outcome.note += fmt::format("; cuBLAS by stream: {:.0f}k/s, by graph: {:.0f}k/s", by_stream.median / 1e3,
                              by_graph.median / 1e3);
  outcome.note += fmt::format("; OpenBLAS: {:.0f}k/s", load.lapack_rate().median / 1e3);
  outcome.correct = load.correct();
  return outcome;
}

Outcome queued(std::size_t order) {
  Load load{order, queued_bytes / (order * order * sizeof(double)) / threads * threads};
  const auto ours = [&](BatchSolver<double>& solver, std::size_t first, std::size_t end) {
    std::vector<Future<LuStatus>> done;
    done.reserve(end - first);
    for (std::size_t i = first; i < end; ++i)
      done.push_back(solver.submit(load.shape, load.a(i), load.b(i), load.x(i)));
    for (auto& status : done) check(status.get());
  };
  Outcome outcome = load.compare(ours, [&] { return load.lapack_rate(); });
  outcome.baseline_label = fmt::format("dgesv of {}, on {} threads", lapack::description(), threads);
  outcome.correct = load.correct();
  return outcome;
}

}  // namespace isoctx::bench::lu
