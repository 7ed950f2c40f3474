#pragma once

// U in shared memory, and what a team of lanes makes of it when it is complete. Its rows are in order, so
// every lane knows at compile time who has the next unknown.

#include "warp.cuh"

namespace isoctx::detail::lu {

/// The upper part of `Order` rows of `Width` columns. A row starts with the packet that holds its diagonal.
template <class T, int Order, int Width>
class Triangle {
 public:
  /// Where the row's column 0 would be.
  __device__ T* row(int number) { return reinterpret_cast<T*>(packets_) + offset(number); }

  /// row(number + 1) - row(number).
  static constexpr int pitch_after(unsigned number) { return width - (number + 1) / packed * packed; }

 private:
  static constexpr int packed = Packet<T>::size;
  static constexpr int width = round_up(Width, packed);

  static constexpr int offset(unsigned number) {
    const int skipped = number / packed;
    return number * width - packed * skipped * (2 * number + 2 - packed * (skipped + 1)) / 2;
  }

  // An odd number puts the same packet of neighbouring triangles in different banks.
  Packet<T> packets_[(offset(Order - 1) + width) / packed | 1];
};

/// One lane's rows of a triangle, which are dealt to `Lanes` lanes in turn.
template <class T, int Lanes, int Order>
class BackSubstitution {
 public:
  /// A row past the order stands in for an unknown of 0. It reads row 0, which is finite.
  template <int Width>
  __device__ BackSubstitution(Triangle<T, Order, Width>& upper, int order) : order_{order} {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const int source = row(r) < order ? row(r) : 0;
      rows_[r] = upper.row(source);
      pivots_[r] = rows_[r][source];
    }
  }

  __device__ LuStatus status() const {
    unsigned earliest = 0;  // The complement of the fault's row and kind.
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const auto fault = static_cast<unsigned>(fault_of(pivots_[r]));
      if (row(r) < order_ && fault != 0) earliest = max(earliest, ~(row(r) << 2 | fault));
    }
    earliest = team_max<Lanes>(earliest);
    return earliest == 0 ? LuStatus{} : LuStatus{LuFault(~earliest & 3), static_cast<int>(~earliest >> 2)};
  }

  /// Solves for the triangle's column `right`. Those from the order up to `largest` hold zeros.
  __device__ __forceinline__ void solve(int right, int largest) {
#pragma unroll
    for (int r = 0; r < rows; ++r) x_[r] = rows_[r][right];
#pragma unroll
    for (int r = rows - 1; r >= 0; --r) {
      const T inverse = select(row(r) < order_, reciprocal(pivots_[r]), T{});
      constexpr int unrolled = Order <= warp_size ? Lanes : 4;
#pragma unroll unrolled
      for (int source = min(largest - r * Lanes, Lanes) - 1; source >= 0; --source) {
        const int k = source + r * Lanes;
        T beside{};
        if (row(0) < source) beside = rows_[r][k];
        const T unknown = broadcast(x_[r] * inverse, source, Lanes);
        subtract_product(x_[r], beside, unknown);
#pragma unroll
        for (int above = 0; above < r; ++above) subtract_product(x_[above], rows_[above][k], unknown);
      }
      x_[r] = x_[r] * inverse;
    }
  }

  __device__ void store(Strided<T> x, int column) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (row(r) < order_) x(row(r), column) = x_[r];
    }
  }

 private:
  static constexpr int rows = ceil_div(Order, Lanes);

  static __device__ int row(int r) { return threadIdx.x % Lanes + r * Lanes; }

  const int order_;
  const T* rows_[rows];
  T pivots_[rows];
  T x_[rows];
};

}  // namespace isoctx::detail::lu
