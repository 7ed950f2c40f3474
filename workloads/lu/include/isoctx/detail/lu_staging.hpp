#pragma once

#include <cstddef>
#include <functional>
#include <isoctx/context.hpp>
#include <isoctx/lu_batch.hpp>
#include <isoctx/lu_status.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <span>
#include <vector>

namespace isoctx::detail::lu {

/// A system on its way through a BatchSolver.
template <LuScalar T>
struct Staged {
  LuShape shape;                      ///< As the caller has it.
  std::shared_ptr<std::byte> values;  ///< A, then B, each without gaps, in pinned memory.
  T* x;                               ///< The caller's.
};

/// All of BatchSolver that does not touch a future. Thread-safe.
template <LuScalar T>
class Staging {
 public:
  explicit Staging(std::size_t budget_bytes);
  ~Staging();

  /// Checks a system and copies it to pinned memory. With `help`, waits for room in the budget, and
  /// meanwhile calls that for as long as it finds something to do.
  [[nodiscard]] Staged<T> stage(const Context& context, const LuShape& shape, std::span<const T> a,
                                std::span<const T> b, std::span<T> x, const std::function<bool()>& help);

  /// Solves the systems, and returns when each one's x is written.
  [[nodiscard]] std::vector<LuStatus> serve(Workspace& gpu, std::span<const Staged<T>> systems);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The row-major system that has these many elements in A and in B, or InvalidArgument.
[[nodiscard]] LuShape infer_shape(std::size_t a_size, std::size_t b_size);

}  // namespace isoctx::detail::lu
