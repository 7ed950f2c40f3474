#pragma once

#include <cstddef>
#include <isoctx/lu_batch.hpp>

#include "bench/harness.hpp"

namespace isoctx::bench::lu {

/// lu_solve on device memory against the vendor's libraries. The batch must have no gaps. The vendor gets
/// the same numbers in its own layout, column-major, whichever the batch has.
template <LuScalar T>
[[nodiscard]] Outcome on_device(Bench& bench, const LuBatch& batch, const Effort& effort);

/// The same for column-major systems of one shape, noting what row-major ones take.
template <LuScalar T>
[[nodiscard]] Outcome in_both_layouts(Bench& bench, std::size_t order, std::size_t count);

/// Threads that each wait for one system at a time: BatchSolver::solve against cuBLAS on a stream each.
[[nodiscard]] Outcome blocking(Bench& bench, std::size_t order);

/// Threads that submit many systems and collect later: BatchSolver::submit against OpenBLAS.
[[nodiscard]] Outcome queued(std::size_t order);

}  // namespace isoctx::bench::lu
