#pragma once

// U in shared memory, and what a team of lanes makes of it when it is complete. Its rows are in order, so
// every lane knows at compile time who has the next unknown.

#include <algorithm>

#include "warp.cuh"

namespace isoctx::detail::lu {

/// The upper part of `Order` rows of `Width` columns, as a staircase. Odd numbers of packets from row to row,
/// and from triangle to triangle, keep the lanes' accesses in different banks.
template <class T, int Order, int Width>
class Triangle {
  static constexpr int packed = Packet<T>::size;
  static constexpr int stair = 8;  // Rows and columns.

  static constexpr int offset(unsigned row) {
    const int skipped = row / stair * stair;
    return row * pitch - skipped * (2 * row + 2 - skipped - stair) / 2;
  }

 public:
  static constexpr int pitch = (ceil_div(Width, packed) | 1) * packed;  ///< Of the first rows.
  static constexpr int size = offset(Order - 1) + pitch;

  /// Where the row's column 0 would be.
  __device__ T* row(int number) { return reinterpret_cast<T*>(packets_) + offset(number); }

  /// row(number + 1) - row(number).
  static constexpr int pitch_after(unsigned number) { return pitch - (number + 1) / stair * stair; }

 private:
  Packet<T> packets_[size / packed | 1];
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
#pragma unroll unrolled
      for (int first = (ceil_div(min(largest - r * Lanes, Lanes), packed) - 1) * packed; first >= 0;
           first -= packed) {
        Elements columns[rows]{};
#pragma unroll
        for (int s = 0; s <= r; ++s) {
          if (s < r || row(0) < first + packed - 1)
            columns[s] = reinterpret_cast<const Elements&>(rows_[s][r * Lanes + first]);
        }
#pragma unroll
        for (int i = packed - 1; i >= 0; --i) {
          const T unknown = broadcast(x_[r] * inverse, first + i, Lanes);
#pragma unroll
          for (int s = r; s >= 0; --s) {
            const bool bears = s < r || i == packed - 1 || row(0) < first + i;
            subtract_product(x_[s], select(bears, columns[s].at[i], T{}), unknown);
          }
        }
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
  static constexpr int packed = std::min(Packet<T>::size, Lanes);
  static constexpr int unrolled = Order > 96 ? 8 : 2;  // Packets. Elsewhere the registers are worth more.
  using Elements = Packet<T, packed>;

  static __device__ int row(int r) { return threadIdx.x % Lanes + r * Lanes; }

  const int order_;
  const T* rows_[rows];
  T pivots_[rows];
  T x_[rows];
};

}  // namespace isoctx::detail::lu
