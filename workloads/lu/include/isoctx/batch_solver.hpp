#pragma once

#include <cstddef>
#include <functional>
#include <isoctx/batcher.hpp>
#include <isoctx/detail/lu_staging.hpp>
#include <isoctx/future.hpp>
#include <isoctx/lu_batch.hpp>
#include <isoctx/lu_status.hpp>
#include <span>

namespace isoctx {

struct BatchSolverOptions {
  Model model = default_model();
  int device = 0;
  std::size_t max_batch = 256;
  std::size_t queue_depth = 16384;  ///< Waiting systems, beyond which a call blocks.
  std::size_t streams = 6;          ///< Batches in flight at once.
  /// Pinned memory for accepted systems, beyond which a call blocks. A larger system is taken on its own.
  std::size_t staging_bytes = std::size_t{64} << 20U;
  Settings settings{};
};

/// Gathers linear systems in host memory from many threads, and solves them in batches. It never waits for a
/// batch to fill, and the systems of one batch may differ in shape. Thread-safe.
///
/// Without a shape, `a` is a square row-major matrix, and `b` a row-major one with as many rows.
/// The destructor solves every accepted system.
template <LuScalar T>
class BatchSolver {
 public:
  explicit BatchSolver(const BatchSolverOptions& options = {})
      : staging_{options.staging_bytes},
        batcher_{{.model = options.model,
                  .device = options.device,
                  .max_batch = options.max_batch,
                  .queue_depth = options.queue_depth,
                  .streams = options.streams,
                  .serve_waits = true,
                  .settings = options.settings},
                 [this](Workspace& gpu, auto systems) { return staging_.serve(gpu, systems); }} {}

  /// Copies `a` and `b`, and returns. `x` must live until the future is ready, and may be `b`.
  Future<LuStatus> submit(const LuShape& shape, std::span<const T> a, std::span<const T> b, std::span<T> x) {
    const Wait wait = shape.order * shape.order * sizeof(T) >= least_spun_bytes ? Wait::spin : Wait::sleep;
    return batcher_.submit(stage(shape, a, b, x), wait);
  }
  Future<LuStatus> submit(std::span<const T> a, std::span<const T> b, std::span<T> x) {
    return submit(detail::lu::infer_shape(a.size(), b.size()), a, b, x);
  }

  /// Returns when `x` is written, sooner than a future would.
  [[nodiscard]] LuStatus solve(const LuShape& shape, std::span<const T> a, std::span<const T> b,
                               std::span<T> x) {
    return batcher_.call(stage(shape, a, b, x));
  }
  [[nodiscard]] LuStatus solve(std::span<const T> a, std::span<const T> b, std::span<T> x) {
    return solve(detail::lu::infer_shape(a.size(), b.size()), a, b, x);
  }

  [[nodiscard]] const Context& context() const noexcept { return batcher_.context(); }

 private:
  /// Smaller matrices keep the cores busier than the link, so a thread that waits for one gives up its core.
  static constexpr std::size_t least_spun_bytes = std::size_t{16} << 10U;

  detail::lu::Staged<T> stage(const LuShape& shape, std::span<const T> a, std::span<const T> b,
                              std::span<T> x) {
    std::function<bool()> help;
    if (!batcher_.serving()) help = [this] { return batcher_.help(); };
    return staging_.stage(context(), shape, a, b, x, help);
  }

  detail::lu::Staging<T> staging_;
  Batcher<detail::lu::Staged<T>, LuStatus> batcher_;
};

}  // namespace isoctx
