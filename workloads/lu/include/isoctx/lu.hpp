#pragma once

// Dense linear systems, many at a time, by LU factorization with partial pivoting.
//
// A call on device memory is queued on the workspace's stream and returns at once; a call on host memory
// returns when the results are there. Neither changes `a`. `x` may be `b` itself; otherwise no solution may
// overwrite an input. Arrays that are too short, or in the wrong kind of memory, are refused with
// InvalidArgument.

#include <cstddef>
#include <cstdint>
#include <isoctx/lu_batch.hpp>
#include <isoctx/lu_status.hpp>
#include <isoctx/workspace.hpp>
#include <ranges>
#include <span>
#include <vector>

namespace isoctx {
namespace detail::lu {

template <LuScalar T>
struct Solver {
  static void solve(Workspace& gpu, const LuBatch& batch, DeviceSpan<const T> a, DeviceSpan<const T> b,
                    DeviceSpan<T> x, DeviceSpan<LuStatus> status);
  static std::vector<LuStatus> solve(Workspace& gpu, const LuBatch& batch, std::span<const T> a,
                                     std::span<const T> b, std::span<T> x);
};

}  // namespace detail::lu

/// Solves every system of `batch`, and writes a status for each.
template <DeviceRange A, LuScalar T = DeviceValue<A>>
void lu_solve(Workspace& gpu, const LuBatch& batch, const A& a, DeviceSpan<const DeviceValue<A>> b,
              DeviceSpan<DeviceValue<A>> x, DeviceSpan<LuStatus> status) {
  detail::lu::Solver<T>::solve(gpu, batch, a, b, x, status);
}

/// The same on host memory.
template <HostRange A, LuScalar T = std::ranges::range_value_t<A>>
[[nodiscard]] std::vector<LuStatus> lu_solve(Workspace& gpu, const LuBatch& batch, const A& a,
                                             std::span<const std::ranges::range_value_t<A>> b,
                                             std::span<std::ranges::range_value_t<A>> x) {
  return detail::lu::Solver<T>::solve(gpu, batch, std::span<const T>{a}, b, x);
}

/// P A = L U for one system, on the host.
template <LuScalar T>
struct LuDecomposition {
  std::vector<T> lu;               ///< Row-major: U, and below the diagonal L, whose own diagonal is 1.
  std::vector<std::int32_t> rows;  ///< Row i of P A is row rows[i] of A.
};

/// The factors of a batch of matrices, kept on the device for right-hand sides that come later.
///
/// They are made and freed in the order of the first workspace's stream. Any workspace that may use that
/// context's memory can solve with them, several at once, if the caller orders the streams.
template <LuScalar T>
class LuFactors {
 public:
  LuFactors(Workspace& gpu, LuBatch batch, DeviceSpan<const T> a);
  LuFactors(Workspace& gpu, const LuBatch& batch, std::span<const T> a);

  /// Solves for right-hand sides that lie as batch() says.
  void solve(Workspace& gpu, DeviceSpan<const T> b, DeviceSpan<T> x) const;
  void solve(Workspace& gpu, std::span<const T> b, std::span<T> x) const;

  [[nodiscard]] const LuBatch& batch() const noexcept { return batch_; }
  /// A status for each system.
  [[nodiscard]] DeviceSpan<const LuStatus> status() const noexcept { return status_; }
  [[nodiscard]] LuDecomposition<T> download(Workspace& gpu, std::size_t system) const;

 private:
  LuBatch batch_;
  Buffer<T> values_;
  Buffer<std::int32_t> rows_;
  Buffer<LuStatus> status_;
};

template <DeviceRange A>
LuFactors(Workspace&, LuBatch, const A&) -> LuFactors<DeviceValue<A>>;
template <HostRange A>
LuFactors(Workspace&, LuBatch, const A&) -> LuFactors<std::ranges::range_value_t<A>>;

}  // namespace isoctx
