#pragma once

// LU of a matrix that stays in registers from its one read to its solution.
//
// A team of lanes holds a strip: all rows of a few columns, and the right-hand side. Rows are dealt to the
// lanes in turn and never move; a row only notes the step at which it was the pivot. So a pivot is found by
// one reduction, its row is spread by shuffles, and neither needs a barrier. A small matrix is one strip,
// and a warp has several, which share each shuffle.
//
// A larger matrix has a warp for each strip, and they run a relay. The leading warp eliminates its columns
// and posts the multipliers in shared memory, without waiting; the warps to its right apply them as they
// come, and the nearest then takes the lead. Back substitution runs the relay from right to left.

#include <climits>

#include "warp.cuh"

namespace isoctx::detail::lu {

struct Tiling {
  int order;           ///< The largest that it serves.
  int lanes;           ///< In a team.
  int columns;         ///< In a strip.
  int blocks;          ///< That a multiprocessor should have registers for.
  int post_every = 2;  ///< Steps from one signal of a relay's leader to the next.

  [[nodiscard]] constexpr int rows() const { return ceil_div(order, lanes); }
  [[nodiscard]] constexpr bool relayed() const { return columns < order; }
  [[nodiscard]] constexpr int warps(int largest) const { return relayed() ? ceil_div(largest, columns) : 4; }
  [[nodiscard]] constexpr int teams() const { return (relayed() ? 1 : warps(order)) * warp_size / lanes; }
};

/// What the warps of a relay pass on. Each array is indexed last by lane.
template <class T, Tiling Tile>
struct Baton {
  T multipliers[2 * Tile.columns][Tile.rows()][warp_size];  // The leader's, and the last leader's.
  int pivot_row[2 * Tile.columns][Tile.teams()];
  int step[Tile.rows()][warp_size];
  T remainder[Tile.rows()][warp_size];
  unsigned fault[warp_size];
};

template <class T>
__device__ bool solving(const Placement& place, const Arrays<T>& arrays) {
  return arrays.b != nullptr && place.right_hand_sides > 0;
}

/// One lane's part of a strip.
template <class T, Tiling Tile>
class Strip {
 public:
  __device__ Strip(int number, const Placement& place, const Arrays<T>& arrays)
      : first_{number * columns}, order_{place.order} {
    load(place.matrix(arrays.a));
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const bool real = row(r) < order_;
      a_[r][columns] = real && solving(place, arrays) ? place.vectors(arrays.b)(row(r), 0) : T{};
      step_[r] = real ? waiting : padding;
      pivot_[r] = T{};
    }
  }

  /// Applies the steps of the strips to the left.
  __device__ void follow(const Baton<T, Tile>& baton, int strips) {
#pragma unroll 1
    for (int step = 0; step < first_; ++step) {
      if (step % Tile.post_every == 0) {
        with_constant<posts>(step / Tile.post_every % posts,
                             [&](auto post) { await_barrier<1 + post>(strips - step / columns); });
      }
      const int at = step % (2 * columns);
      const unsigned pivot_row = baton.pivot_row[at][warp_lane() / lanes];
      T multipliers[rows];
#pragma unroll
      for (int r = 0; r < rows; ++r) multipliers[r] = baton.multipliers[at][r][warp_lane()];
      if constexpr (lanes == warp_size) {  // A branch is cheaper than selecting each element.
        with_constant<rows>(broadcast(pivot_row, 0) / lanes,
                            [&](int slot) { update(0, pivot_row, slot, multipliers); });
      } else {
        update(0, pivot_row, pivot_row / lanes, multipliers);
      }
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (first_ > 0) step_[r] = baton.step[r][warp_lane()];
    }
  }

  /// Eliminates the strip's own columns, and posts each step if there is a relay.
  __device__ void lead(Baton<T, Tile>* baton, int strips, int largest) {
#pragma unroll
    for (int k = 0; k < columns; ++k) {
      // The branch also keeps the compiler from overlapping more steps than it has registers for.
      if (k > 0 && k % Tile.post_every == 0 && first_ + k >= largest) break;
      T multipliers[rows];
      const int pivot_row = eliminate(k, multipliers);
      if constexpr (Tile.relayed()) {
        const int at = first_ % (2 * columns) + k;
        if (lane() == 0) baton->pivot_row[at][warp_lane() / lanes] = pivot_row;
#pragma unroll
        for (int r = 0; r < rows; ++r) {
          baton->multipliers[at][r][warp_lane()] = multipliers[r];
          if (k == columns - 1) baton->step[r][warp_lane()] = step_[r];
        }
        if ((k + 1) % Tile.post_every == 0) {
          with_constant<posts>(k / Tile.post_every,
                               [&](auto post) { signal_barrier<1 + post>(strips - first_ / columns); });
        }
      }
    }
    unsigned earliest = 0;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const auto fault = static_cast<unsigned>(fault_of(pivot_[r]));
      if (pivoted_here(r) && fault != 0) earliest = max(earliest, ~(step_[r] << 2 | fault));
    }
    fault_ = team_max<lanes>(earliest);
  }

  __device__ void store_factors(const Factors<T>& factors, std::int64_t member) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (pivoted_here(r)) factors.permutation(member)[step_[r]] = row(r);
    }
    T* column = factors.matrix(member).data + first_ * factors.pitch;
#pragma unroll
    for (int k = 0; k < columns; ++k, column += factors.pitch) {
      if (first_ + k >= order_) break;
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        if (row(r) < order_) column[row(r)] = a_[r][k];
      }
    }
  }

  /// Finds the unknowns of the strip's columns, and takes their share out of the right-hand side.
  __device__ void substitute(Strided<T> x, bool wanted) {
    T inverse[rows];
#pragma unroll
    for (int r = 0; r < rows; ++r) inverse[r] = reciprocal(pivot_[r]);
#pragma unroll
    for (int k = columns - 1; k >= 0; --k) {
      T unknown{};
      bool mine = false;
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        unknown = select(step_[r] == first_ + k, a_[r][columns] * inverse[r], unknown);
        mine |= step_[r] == first_ + k;
      }
      unknown = broadcast(unknown, team_find<lanes>(mine), lanes);
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        subtract_product(a_[r][columns], select(step_[r] < first_ + k, a_[r][k], T{}), unknown);
      }
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (wanted && pivoted_here(r)) x(step_[r], 0) = a_[r][columns] * inverse[r];
    }
  }

  __device__ void take_back(const Baton<T, Tile>& baton) {
    fault_ = max(fault_, baton.fault[warp_lane()]);
#pragma unroll
    for (int r = 0; r < rows; ++r) a_[r][columns] = baton.remainder[r][warp_lane()];
  }

  __device__ void pass_back(Baton<T, Tile>& baton) const {
    baton.fault[warp_lane()] = fault_;
#pragma unroll
    for (int r = 0; r < rows; ++r) baton.remainder[r][warp_lane()] = a_[r][columns];
  }

  __device__ void report(LuStatus& status) const {
    if (lane() != 0 || order_ == Placement::absent) return;
    status = fault_ == 0 ? LuStatus{} : LuStatus{LuFault(~fault_ & 3), static_cast<int>(~fault_ >> 2)};
  }

 private:
  static constexpr int lanes = Tile.lanes;
  static constexpr int rows = Tile.rows();
  static constexpr int columns = Tile.columns;
  static constexpr int posts = columns / Tile.post_every;
  static constexpr unsigned row_bits = std::bit_ceil(unsigned{lanes * rows}) - 1;
  static constexpr int waiting = INT_MAX;      // The step of a row that has not been the pivot yet,
  static constexpr int padding = INT_MAX - 1;  // and of one that the matrix does not have.

  static __device__ int warp_lane() { return threadIdx.x % warp_size; }
  static __device__ int lane() { return threadIdx.x % lanes; }
  static __device__ int row(int r) { return lane() + r * lanes; }
  __device__ bool pivoted_here(int r) const { return first_ <= step_[r] && step_[r] < padding; }

  __device__ void load(Strided<const T> matrix) {
    constexpr int packed = Packet<T>::size;
    const bool in_packets = packed > 1 && columns % packed == 0 && matrix.column_stride == 1 &&
                            (matrix.row_stride | order_) % packed == 0 &&
                            reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(Packet<T>) == 0;
    if (in_packets) {
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        const auto* packets = reinterpret_cast<const Packet<T>*>(&matrix(row(r), first_));
#pragma unroll
        for (int k = 0; k + packed <= columns; k += packed) {
          Packet<T> packet{};
          if (row(r) < order_ && first_ + k < order_) packet = packets[k / packed];
#pragma unroll
          for (int i = 0; i < packed; ++i) a_[r][k + i] = packet.at[i];
        }
      }
    } else {
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        const T* element = &matrix(row(r), first_);
        const int present = row(r) < order_ ? order_ - first_ : 0;
#pragma unroll
        for (int k = 0; k < columns; ++k, element += matrix.column_stride) {
          a_[r][k] = T{};
          if (k < present) a_[r][k] = *element;
        }
      }
    }
  }

  __device__ __forceinline__ T element(int slot, int k) const {
    T chosen = a_[0][k];
#pragma unroll
    for (int r = 1; r < rows; ++r) chosen = select(slot == r, a_[r][k], chosen);
    return chosen;
  }

  /// Subtracts multiples of the pivot row, which its lane holds in `slot`, from column `from` on.
  __device__ __forceinline__ void update(int from, int pivot_row, int slot, const T (&multipliers)[rows]) {
#pragma unroll
    for (int k = from; k <= columns; ++k) {
      const T above = broadcast(element(slot, k), pivot_row, lanes);
#pragma unroll
      for (int r = 0; r < rows; ++r) subtract_product(a_[r][k], multipliers[r], above);
    }
  }

  /// One step, which returns its pivot row. It changes nothing once no row is waiting.
  __device__ __forceinline__ int eliminate(int k, T (&multipliers)[rows]) {
    // A key's low bits name its row, so one reduction finds both. Ties go to the first row.
    unsigned keys[rows];
    unsigned own_best = 1;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      keys[r] = step_[r] == waiting ? (rank(a_[r][k]) | row_bits) ^ row(r) : 0;
      own_best = max(own_best, keys[r]);
    }
    const unsigned best = team_max<lanes>(own_best);
    const int pivot_row = ~best & row_bits;
    // Every lane inverts its own candidate while the reduction is under way.
    const int slot = (~own_best & row_bits) / lanes;
    const T inverse = broadcast(reciprocal(element(slot, k)), pivot_row, lanes);
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      step_[r] = keys[r] == best ? first_ + k : step_[r];
      pivot_[r] = select(keys[r] == best, a_[r][k], pivot_[r]);
      a_[r][k] = a_[r][k] * select(step_[r] == waiting, inverse, T{1});
      multipliers[r] = select(step_[r] == waiting, a_[r][k], T{});
    }
    update(k + 1, pivot_row, slot, multipliers);
    return pivot_row;
  }

  const int first_;  // The strip's first column.
  const int order_;
  T a_[rows][columns + 1];
  T pivot_[rows];
  int step_[rows];
  unsigned fault_;  // The complement of the earliest fault's step and kind, or 0.
};

/// `Choice::tiling` is the tiling, which nvcc does not take as a kernel's own template argument.
template <class T, class Choice>
__global__ void __launch_bounds__(Choice::tiling.warps(Choice::tiling.order) * warp_size,
                                  Choice::tiling.blocks)
    solve_in_strips(const __grid_constant__ Group group, const Arrays<T> arrays, const Factors<T> factors) {
  constexpr Tiling tile = Choice::tiling;
  const auto member = std::int64_t{blockIdx.x} * tile.teams() + threadIdx.x / tile.lanes % tile.teams();
  const int number = tile.relayed() ? warp_index() : 0;
  Strip<T, tile> strip{number, group[member], arrays};

  const auto finish = [&] {
    const Placement place = group[member];
    if (arrays.x) strip.substitute(place.vectors(arrays.x), solving(place, arrays));
    if (number == 0) strip.report(arrays.status[place.index]);
  };
  const auto keep_factors = [&] {
    if (factors.values) strip.store_factors(factors, member);
  };
  if constexpr (tile.relayed()) {
    __shared__ Baton<T, tile> baton;
    const int strips = blockDim.x / warp_size;
    strip.follow(baton, strips);
    strip.lead(&baton, strips, group.order);
    keep_factors();
    for (int turn = strips - 1; turn >= 0; --turn) {
      if (turn == number) {
        if (turn < strips - 1) strip.take_back(baton);
        finish();
        strip.pass_back(baton);
      }
      __syncthreads();
    }
  } else {
    strip.lead(nullptr, 1, group.order);
    keep_factors();
    finish();
  }
}

}  // namespace isoctx::detail::lu
