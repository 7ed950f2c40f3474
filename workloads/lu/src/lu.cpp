#include <algorithm>
#include <cstdint>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/lu.hpp>
#include <utility>

#include "arguments.hpp"
#include "dispatch.hpp"

namespace isoctx {
namespace detail::lu {
namespace {

/// The start of an array that kernels may use `needed` elements of, or InvalidArgument.
template <class T>
T* checked(const Workspace& gpu, std::string_view what, DeviceSpan<T> array, std::size_t needed) {
  require_at_least(array.size(), needed, what);
  gpu.require(array, what);
  require_aligned(array.data(), sizeof(T), what);
  return array.data();
}

/// An `x` with gaps may lie among the inputs, as in an augmented matrix, so only a dense one can be refused.
template <class T>
void require_clear_of(const LuBatch& batch, DeviceSpan<T> x, DeviceSpan<const T> input, std::size_t used) {
  if (batch.plan().b_elements < batch.b_size() || x.size() < batch.b_size() || input.size() < used) return;
  if (used != 0) require_apart(input.subspan(0, used).bytes(), x.subspan(0, batch.b_size()).bytes());
}

template <class T>
Buffer<T> upload_matrices(Workspace& gpu, const LuBatch& batch, std::span<const T> a) {
  require_at_least(a.size(), batch.a_size(), "a");
  return gpu.upload(a.first(batch.a_size()));
}

/// Calls `solve(b, x)` on copies in device memory, and brings x back. Its gaps may be another thread's.
template <class T>
void solve_on_device(Workspace& gpu, const LuBatch& batch, std::span<const T> b, std::span<T> x,
                     const auto& solve) {
  require_at_least(b.size(), batch.b_size(), "b");
  require_at_least(x.size(), batch.b_size(), "x");
  x = x.first(batch.b_size());
  const auto right = gpu.upload(b.first(batch.b_size()));
  require_host_memory(std::as_bytes(x));
  auto solutions = gpu.allocate<T>(x.size());
  const bool has_gaps = batch.plan().b_elements < x.size();
  if (has_gaps) gpu.zero(solutions);
  solve(right.span(), solutions.span());
  if (!has_gaps) return gpu.download(solutions, x);
  const std::vector<T> all = gpu.download(solutions);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const LuSystem system = batch[i];
    const Lines lines = lines_of_b(system.shape);
    for (std::size_t line = 0; line < lines.count && lines.length != 0; ++line) {
      const std::size_t start = system.b_offset + line * lines.pitch;
      std::copy_n(&all[start], lines.length, &x[start]);
    }
  }
}

}  // namespace

template <LuScalar T>
void Solver<T>::solve(Workspace& gpu, const LuBatch& batch, DeviceSpan<const T> a, DeviceSpan<const T> b,
                      DeviceSpan<T> x, DeviceSpan<LuStatus> status) {
  const Arrays<T> arrays{.a = checked(gpu, "a", a, batch.a_size()),
                         .b = checked(gpu, "b", b, batch.b_size()),
                         .x = checked(gpu, "x", x, batch.b_size()),
                         .status = checked(gpu, "status", status, batch.size())};
  require_clear_of(batch, x, a, batch.a_size());
  if (x.data() != b.data()) require_clear_of(batch, x, b, batch.b_size());
  Dispatch<T>::solve(gpu, batch.plan(), arrays);
}

template <LuScalar T>
std::vector<LuStatus> Solver<T>::solve(Workspace& gpu, const LuBatch& batch, std::span<const T> a,
                                       std::span<const T> b, std::span<T> x) {
  Buffer<LuStatus> status;
  solve_on_device(gpu, batch, b, x, [&](DeviceSpan<const T> right, DeviceSpan<T> solutions) {
    const auto matrices = upload_matrices(gpu, batch, a);
    status = gpu.allocate<LuStatus>(batch.size());
    solve(gpu, batch, matrices.span(), right, solutions, status.span());
  });
  return gpu.download(status);
}

}  // namespace detail::lu

using detail::lu::checked;
using detail::lu::Dispatch;
using detail::lu::Shelves;

LuError::LuError(LuStatus status)
    : Error{fmt::format(
          "the matrix is {}: pivot {} (counted from 0) is {}",
          status.fault == LuFault::singular ? "singular" : "not finite", status.pivot,
          status.fault == LuFault::singular ? "zero or subnormal" : "NaN, infinite or near overflow")},
      status_{status} {}

template <LuScalar T>
LuFactors<T>::LuFactors(Workspace& gpu, LuBatch batch, DeviceSpan<const T> a) : batch_{std::move(batch)} {
  const T* matrices = checked(gpu, "a", a, batch_.a_size());
  const auto sizes = Shelves<T>{gpu.device(), batch_.plan()}.sizes;
  values_ = gpu.allocate<T>(sizes.values);
  rows_ = gpu.allocate<std::int32_t>(sizes.rows);
  status_ = gpu.allocate<LuStatus>(batch_.size());
  Dispatch<T>::factor(gpu, batch_.plan(), {.a = matrices, .status = status_.data()}, values_.data(),
                      rows_.data());
}

template <LuScalar T>
LuFactors<T>::LuFactors(Workspace& gpu, const LuBatch& batch, std::span<const T> a)
    : LuFactors{gpu, batch, detail::lu::upload_matrices(gpu, batch, a).span()} {}

template <LuScalar T>
void LuFactors<T>::solve(Workspace& gpu, DeviceSpan<const T> b, DeviceSpan<T> x) const {
  gpu.require(values_, "the factors");
  if (x.data() != b.data()) detail::lu::require_clear_of(batch_, x, b, batch_.b_size());
  Dispatch<T>::substitute(
      gpu, batch_.plan(),
      {.b = checked(gpu, "b", b, batch_.b_size()), .x = checked(gpu, "x", x, batch_.b_size())},
      values_.data(), rows_.data());
}

template <LuScalar T>
void LuFactors<T>::solve(Workspace& gpu, std::span<const T> b, std::span<T> x) const {
  detail::lu::solve_on_device(gpu, batch_, b, x, [&](DeviceSpan<const T> right, DeviceSpan<T> solutions) {
    solve(gpu, right, solutions);
  });
}

template <LuScalar T>
LuDecomposition<T> LuFactors<T>::download(Workspace& gpu, std::size_t system) const {
  const auto [group, number] = batch_.plan().find(system);
  const auto start = Shelves<T>{gpu.device(), batch_.plan()}.starts[group];
  auto factors = Dispatch<T>::factors_of(gpu.device(), batch_.plan().groups[group], nullptr, nullptr);
  auto slot = gpu.download(values_.span().subspan(start.values + number * factors.slot(), factors.slot()));
  factors.values = slot.data();

  const std::size_t order = batch_[system].shape.order;
  LuDecomposition<T> result{
      .rows = gpu.download(rows_.span().subspan(start.rows + number * factors.order, order))};
  result.lu.reserve(order * order);
  for (const std::int32_t row : result.rows) {
    for (int column = 0; std::cmp_less(column, order); ++column)
      result.lu.push_back(factors.matrix(0)(row, column));
  }
  return result;
}

#define ISOCTX_INSTANTIATE(T)            \
  template struct detail::lu::Solver<T>; \
  template class LuFactors<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)
#undef ISOCTX_INSTANTIATE

}  // namespace isoctx
