#pragma once

// LU of a matrix that stays on the chip from its one read to its solution.
//
// A team of lanes holds a strip in registers: all rows of a few columns. Rows are dealt to the lanes in turn
// and never move. A pivot is found by one reduction, and its lane writes the row to shared memory, which both
// spreads it over the team and builds up U, in order, for back substitution. The right-hand side is just the
// last column. A small system is one strip, and a warp has several, which share each instruction.
//
// A larger system has a warp for each strip, and they run a relay. The leading warp eliminates its columns,
// posts the multipliers without waiting, and ends; the warps to its right apply them as they come, and the
// nearest then takes the lead.

#include "triangle.cuh"

namespace isoctx::detail::lu {

struct Tiling {
  int order;           ///< The largest that it serves.
  int lanes;           ///< In a team.
  int columns;         ///< In a strip.
  int registers;       ///< The most for a thread.
  int post_every = 2;  ///< Steps from one signal of a relay's leader to the next.
  int mode = 0;
  int prefetch = 0;

  [[nodiscard]] constexpr int rows() const { return ceil_div(order, lanes); }
  [[nodiscard]] constexpr int strips(int largest) const { return largest / columns + 1; }
  [[nodiscard]] constexpr bool relayed() const { return strips(order) > 1; }
  [[nodiscard]] constexpr int warps(int largest) const { return relayed() ? strips(largest) : 2; }
  [[nodiscard]] constexpr int teams() const { return (relayed() ? 1 : warps(order)) * warp_size / lanes; }
};

/// What a leader posts, for its own steps and for the last leader's.
template <class T, Tiling Tile>
struct Baton {
  static constexpr int steps = Tile.relayed() ? 2 * Tile.columns : 1;

  T multipliers[steps][Tile.rows()][Tile.relayed() ? warp_size : 1];
  unsigned pivot_tag[steps][Tile.teams()];
};

/// The shared memory of a block.
template <class T, Tiling Tile>
struct Commons {
  using Upper = Triangle<T, Tile.order, Tile.strips(Tile.order) * Tile.columns>;

  Upper upper[Tile.teams()];
  Baton<T, Tile> baton;
};

/// One lane's part of a strip.
template <class T, Tiling Tile>
class Strip {
 public:
  __device__ Strip(int number, int order, Commons<T, Tile>& commons)
      : first_{number * columns},
        order_{order},
        upper_{commons.upper[team()]},
        baton_{commons.baton},
        pivot_row_{upper_.row(0) + first_} {
#pragma unroll
    for (int r = 0; r < rows; ++r) tag_[r] = row(r) < order_ ? ~row(r) : 0;
  }

  static __device__ int team() { return threadIdx.x / lanes % Tile.teams(); }

  /// Pads the matrix with zeros.
  __device__ void load(Strided<const T> matrix) {
    constexpr int count = Tile.relayed() ? columns : columns - 1;
    const bool in_packets = packed > 1 && matrix.column_stride == 1 &&
                            (matrix.row_stride | order_) % packed == 0 &&
                            reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(Packet<T>) == 0;
    if (in_packets) {
      load_by<packed, count>(matrix);
    } else {
      load_by<1, count>(matrix);
    }
    if constexpr (count < columns) {
#pragma unroll
      for (int r = 0; r < rows; ++r) a_[r][count] = T{};
    }
  }

  /// For the last strip.
  __device__ void load_right_hand_side(Strided<const T> b, int column) {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (row(r) < order_) a_[r][columns - 1] = b(row(r), column);
    }
  }

  /// Applies the steps of the strips to the left.
  __device__ void follow(int strips) {
#pragma unroll 1
    for (int leader = 0; leader * columns < first_; ++leader) {
#pragma unroll 1
      for (int post = 0; post < posts; ++post) {
        with_constant<posts>(post, [&](auto id) { await_barrier<1 + id>(strips - leader); });
#pragma unroll
        for (int i = 0; i < Tile.post_every; ++i) {
          const int k = post * Tile.post_every + i;
          const int at = leader % 2 * columns + k;
          T multipliers[rows];
#pragma unroll
          for (int r = 0; r < rows; ++r) multipliers[r] = baton_.multipliers[at][r][threadIdx.x % warp_size];
          const unsigned tag = baton_.pivot_tag[at][team()];
          publish(tag, leader * columns + k, 0);
          T above[columns];
          if constexpr (Tile.mode == 4) {
            with_constant<rows>(~broadcast(tag, 0) / lanes, [&](auto slot) {
#pragma unroll
              for (int j = 0; j < columns; ++j) above[j] = broadcast(a_[slot][j], ~tag, lanes);
              update(0, 0, above, multipliers);
            });
          } else {
          fetch(tag, 0, above);
          update(0, leader * columns + k, above, multipliers);
          }
        }
      }
    }
  }

  /// Eliminates the strip's own columns, and posts each step if there is a relay.
  __device__ void lead(int strips, int largest) {
    unsigned pivot_tag = find_pivot(0);
#pragma unroll
    for (int k = 0; k < (Tile.relayed() ? columns : columns - 1); ++k) {
      if (first_ + k >= largest) break;
      publish(pivot_tag, first_ + k, k);
      T above[columns];
      fetch(pivot_tag, k, above);
      const T inverse = reciprocal(above[k]);
      T multipliers[rows];
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        if constexpr (Tile.mode < 3) multipliers[r] = a_[r][k] = a_[r][k] * inverse;
        else multipliers[r] = select(tag_[r] != 0, a_[r][k] * inverse, T{});
      }
      if constexpr (Tile.relayed()) post(k, pivot_tag, multipliers, strips);
      update(k + 1, first_ + k, above, multipliers);
      if (k + 1 < columns) pivot_tag = find_pivot(k + 1);
    }
    if constexpr (Tile.mode >= 3) {
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        T* to = upper_.row(step_[r]) + first_;
        const int from = tag_[r] == 0 && row(r) < order_ ? step_[r] - first_ : columns + packed;
#pragma unroll
        for (int k = 0; k < columns; k += packed) {
          Packet<T> packet;
#pragma unroll
          for (int i = 0; i < packed; ++i) packet.at[i] = a_[r][min(k + i, columns - 1)];
          if (k + packed > columns) { if (from <= k) to[k] = packet.at[0]; } else
          if (from < k + packed) reinterpret_cast<Packet<T>&>(to[k]) = packet;
        }
      }
      if (Tile.relayed()) __syncthreads(); else __syncwarp();
    }
  }

  __device__ void store_factors(const Factors<T>& factors, std::int64_t member) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (row(r) >= order_) continue;
      const int step = tag_[r] == 0 ? step_[r] : order_;
      if (step >= first_ && step < order_) factors.permutation(member)[step] = row(r);
      const T* finished = upper_.row(min(step, order_ - 1)) + first_;
      T* element = factors.matrix(member).data + first_ * factors.pitch + row(r);
#pragma unroll
      for (int k = 0; k < columns; ++k, element += factors.pitch) {
        T value = a_[r][k];
        if (first_ + k >= step) value = finished[k];
        if (first_ + k < order_) *element = value;
      }
    }
  }

 private:
  static constexpr int lanes = Tile.lanes;
  static constexpr int rows = Tile.rows();
  static constexpr int columns = Tile.columns;
  static constexpr int packed = Packet<T>::size;
  static constexpr int posts = columns / Tile.post_every;
  static constexpr unsigned row_bits = std::bit_ceil(unsigned{lanes * rows}) - 1;
  static_assert(!Tile.relayed() || (columns % packed == 0 && columns % Tile.post_every == 0 && posts < 16));

  static __device__ int row(int r) { return threadIdx.x % lanes + r * lanes; }

  template <int Size, int Count>
  __device__ __forceinline__ void load_by(Strided<const T> matrix) {
    static_assert(Count % Size == 0);
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const T* element = &matrix(row(r), first_);
      const int present = row(r) < order_ ? order_ - first_ : 0;
#pragma unroll
      for (int k = 0; k < Count; k += Size, element += Size > 1 ? Size : matrix.column_stride) {
        Packet<T, Size> packet{};
        if (k < present) packet = *reinterpret_cast<const Packet<T, Size>*>(element);
#pragma unroll
        for (int i = 0; i < Size; ++i) a_[r][k + i] = packet.at[i];
      }
    }
  }

  /// The pivot row's tag. A key's low bits name its row, so one reduction does. Ties go to the first row.
  __device__ __forceinline__ unsigned find_pivot(int k) const {
    unsigned best = 0;
#pragma unroll
    for (int r = 0; r < rows; ++r) best = max(best, (rank(a_[r][k]) | row_bits) & tag_[r]);
    return team_max<lanes>(best) | ~row_bits;
  }

  /// Writes the pivot row to U, from column `from` on. Its registers then take meaningless values.
  __device__ __forceinline__ void publish(unsigned pivot_tag, int step, int from) {
    if constexpr (Tile.mode == 2) {
      with_constant<rows>(~pivot_tag / lanes, [&](auto r) {
        if (tag_[r] == pivot_tag) copy_packets(from, a_[r], pivot_row_);
      });
    }
    if constexpr (Tile.mode == 1) {
      bool mine = false;
      for (int r = 0; r < rows; ++r) mine |= tag_[r] == pivot_tag;
#pragma unroll
      for (int k = from / packed * packed; k < columns; k += packed) {
        Packet<T> packet;
#pragma unroll
        for (int i = 0; i < packed; ++i) packet.at[i] = element(~pivot_tag / lanes, min(k + i, columns - 1));
        if (k + packed > columns) { if (mine) pivot_row_[k] = packet.at[0]; } else
        if (mine) reinterpret_cast<Packet<T>&>(pivot_row_[k]) = packet;
      }
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const bool pivot = tag_[r] == pivot_tag;
      if constexpr (Tile.mode == 0) {
        if (pivot) copy_packets(from, a_[r], pivot_row_);
      }
      step_[r] = pivot ? step : step_[r];
      tag_[r] = pivot ? 0 : tag_[r];
    }
    if (Tile.mode < 3) __syncwarp();
  }

  __device__ __forceinline__ T element(int slot, int k) const {
    T chosen = a_[0][k];
#pragma unroll
    for (int r = 1; r < rows; ++r) chosen = select(slot == r, a_[r][k], chosen);
    return chosen;
  }
  __device__ __forceinline__ void fetch(unsigned tag, int from, T (&above)[columns]) {
    if constexpr (Tile.mode < 3) copy_packets(from, pivot_row_, above);
    else {
#pragma unroll
      for (int k = from; k < columns; ++k) above[k] = broadcast(element(~tag / lanes, k), ~tag, lanes);
    }
  }

  __device__ __forceinline__ void post(int k, unsigned pivot_tag, const T (&multipliers)[rows], int strips) {
    const int at = first_ % (2 * columns) + k;
    if (row(0) == 0) baton_.pivot_tag[at][team()] = pivot_tag;
#pragma unroll
    for (int r = 0; r < rows; ++r) baton_.multipliers[at][r][threadIdx.x % warp_size] = multipliers[r];
    if ((k + 1) % Tile.post_every != 0) return;
    with_constant<posts>(k / Tile.post_every, [&](auto id) { signal_barrier<1 + id>(strips - first_ / columns); });
  }

  /// Ends a step: subtracts multiples of the pivot row from column `from` on.
  __device__ __forceinline__ void update(int from, int step, const T (&above)[columns], const T (&multipliers)[rows]) {
#pragma unroll
    for (int k = from; k < columns; ++k) {
#pragma unroll
      for (int r = 0; r < rows; ++r) subtract_product(a_[r][k], multipliers[r], above[k]);
    }
    pivot_row_ += upper_.pitch_after(step);
  }

  static __device__ __forceinline__ void copy_packets(int from, const T (&row)[columns], T* to) {
#pragma unroll
    for (int k = from / packed * packed; k < columns; k += packed) {
      if (k + packed > columns) {
        to[k] = row[k];
      } else {
        Packet<T> packet;
#pragma unroll
        for (int i = 0; i < packed; ++i) packet.at[i] = row[k + i];
        reinterpret_cast<Packet<T>&>(to[k]) = packet;
      }
    }
  }

  static __device__ __forceinline__ void copy_packets(int from, T* const& source, T (&row)[columns]) {
#pragma unroll
    for (int k = from / packed * packed; k < columns; k += packed) {
      if (k + packed > columns) {
        row[k] = source[k];
      } else {
        const auto packet = reinterpret_cast<const Packet<T>&>(source[k]);
#pragma unroll
        for (int i = 0; i < packed; ++i) row[k + i] = packet.at[i];
      }
    }
  }

  const int first_;  // The strip's first column.
  const int order_;
  typename Commons<T, Tile>::Upper& upper_;
  Baton<T, Tile>& baton_;
  T* pivot_row_;  // The strip's part of the row of U that the next step makes.
  T a_[rows][columns];
  unsigned tag_[rows];  // The complement of the row's number while it may become a pivot, and then 0.
  int step_[rows]{};    // At which it did.
};

enum class Goal { solution, factors };

/// Block (i, j) solves for right-hand side j. `Choice::tiling` is the tiling, which nvcc does not take as a
/// kernel's own template argument.
template <class T, class Choice, Goal Wanted>
__global__ void __maxnreg__(Choice::tiling.registers)
    eliminate_in_strips(const __grid_constant__ Group group, const Arrays<T> arrays, const Factors<T> factors) {
  constexpr Tiling tile = Choice::tiling;
  extern __shared__ Packet<std::byte> on_chip[];
  auto& commons = *reinterpret_cast<Commons<T, tile>*>(on_chip);
  const int team = Strip<T, tile>::team();
  const auto member = std::int64_t{blockIdx.x} * tile.teams() + team;
  const int strips = tile.relayed() ? blockDim.x / warp_size : 1;
  const int number = tile.relayed() ? warp_index() : 0;
  const int column = blockIdx.y;
  const auto solving = [&](const Placement& place) {
    return Wanted == Goal::solution && column < place.right_hand_sides;
  };

  Placement place = group[member];
  Strip<T, tile> strip{number, place.order, commons};
  strip.load(place.matrix(arrays.a));
  if (number == strips - 1 && solving(place)) strip.load_right_hand_side(place.vectors(arrays.b), column);
  if constexpr (tile.prefetch > 0) {
    const Placement next = group[member + tile.prefetch * 132];
    const char* p = (const char*)(arrays.a + next.a_offset);
    for (int i = (number * tile.lanes + threadIdx.x % tile.lanes) * 128; i < next.order * next.lda * (int)sizeof(T); i += strips * tile.lanes * 128)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(p + i));
  }
  if constexpr (tile.relayed()) strip.follow(strips);
  strip.lead(strips, group.order);
  if constexpr (Wanted == Goal::factors) strip.store_factors(factors, member);
  if (number < strips - 1) return;

  place = group[member];  // Cheaper than keeping it in registers.
  BackSubstitution<T, tile.lanes, tile.order> finish{commons.upper[team], place.order};
  const LuStatus status = finish.status();
  if (threadIdx.x % tile.lanes == 0 && column == 0 && place.order != Placement::absent) arrays.status[place.index] = status;
  if constexpr (Wanted == Goal::solution) {
    finish.solve(strips * tile.columns - 1, tile.relayed() ? group.order : tile.order);
    if (solving(place)) finish.store(place.vectors(arrays.x), column);
  }
}

}  // namespace isoctx::detail::lu
