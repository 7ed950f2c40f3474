#pragma once

// The vendor's LU, with everything but the solving done beforehand.

#include <algorithm>
#include <complex>
#include <cstddef>
#include <isoctx/cublas.hpp>
#include <isoctx/cusolver.hpp>
#include <isoctx/lu_batch.hpp>
#include <span>
#include <tuple>
#include <vector>

namespace isoctx::bench::lu {

/// Of one thing for each LuScalar, in BLAS's order, the one for T.
template <LuScalar T>
constexpr auto for_type(auto s, auto d, auto c, auto z) {
  constexpr bool real = std::floating_point<T>;
  return std::get<(real ? 0 : 2) + (sizeof(T) / (real ? 1 : 2) == sizeof(double))>(std::tuple{s, d, c, z});
}

/// Column-major systems of one shape in device memory, which are solved in place.
template <LuScalar T>
class VendorBatch {
 public:
  VendorBatch(Workspace& gpu, std::span<const LuSystem> systems, T* a, T* b)
      : order_{static_cast<int>(systems.front().shape.order)},
        columns_{static_cast<int>(systems.front().shape.right_hand_sides)},
        pivots_{gpu.allocate<int>(systems.size() * order_)},
        info_{gpu.allocate<int>(systems.size())} {
    for (const LuSystem& system : systems) {
      a_.push_back(reinterpret_cast<Native*>(a + system.a_offset));
      b_.push_back(reinterpret_cast<Native*>(b + system.b_offset));
    }
    device_a_ = upload(gpu, a_);
    device_b_ = upload(gpu, b_);
  }

  /// Queues getrfBatched and getrsBatched.
  void solve(cublasHandle_t handle) {
    constexpr auto getrf =
        for_type<T>(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched);
    constexpr auto getrs =
        for_type<T>(cublasSgetrsBatched, cublasDgetrsBatched, cublasCgetrsBatched, cublasZgetrsBatched);
    const auto count = static_cast<int>(a_.size());
    int bad_argument = 0;
    check(getrf(handle, order_, pointers(device_a_), order_, pivots_.data(), info_.data(), count));
    check(getrs(handle, CUBLAS_OP_N, order_, columns_, pointers(device_a_), order_, pivots_.data(),
                pointers(device_b_), order_, &bad_argument, count));
  }

  /// Queues cuSOLVER's getrf and getrs for one system after another. The first call allocates.
  void solve_singly(Workspace& gpu) {
    constexpr auto query = for_type<T>(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize,
                                       cusolverDnCgetrf_bufferSize, cusolverDnZgetrf_bufferSize);
    constexpr auto getrf =
        for_type<T>(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf);
    constexpr auto getrs =
        for_type<T>(cusolverDnSgetrs, cusolverDnDgetrs, cusolverDnCgetrs, cusolverDnZgetrs);
    cusolverDnHandle_t handle = cusolver(gpu);
    if (work_.empty()) {
      int size = 0;
      check(query(handle, order_, order_, a_.front(), order_, &size));
      work_ = gpu.allocate<Native>(std::max(size, 1));
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      check(getrf(handle, order_, order_, a_[i], order_, work_.data(), pivots_.data(), info_.data()));
      check(getrs(handle, CUBLAS_OP_N, order_, columns_, a_[i], order_, pivots_.data(), b_[i], order_,
                  info_.data()));
    }
  }

 private:
  using Native = decltype(for_type<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

  static Buffer<std::byte> upload(Workspace& gpu, std::span<Native* const> list) {
    return gpu.upload(std::as_bytes(list));
  }
  static Native** pointers(Buffer<std::byte>& list) { return reinterpret_cast<Native**>(list.data()); }

  int order_;
  int columns_;
  std::vector<Native*> a_;
  std::vector<Native*> b_;
  Buffer<std::byte> device_a_;
  Buffer<std::byte> device_b_;
  Buffer<int> pivots_;
  Buffer<int> info_;
  Buffer<Native> work_;
};

}  // namespace isoctx::bench::lu
