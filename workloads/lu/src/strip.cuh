#pragma once

// LU of a matrix that stays on the chip from its one read to its solution.
//
// A team of lanes holds a strip in registers: all rows of a few columns. Rows never move. A pivot is found by
// one reduction, and its lane writes the row to shared memory, which both spreads it over the team and builds
// up U, in order, for back substitution. The right-hand side is just the last column. A small system is one
// strip, and a warp has several, which share each instruction.
//
// A larger system has a warp for each strip, and they run a relay. The leading warp eliminates its columns,
// posts the multipliers without waiting, and ends; the warps to its right apply them as they come, and the
// nearest then takes the lead.

#include "tiling.cuh"
#include "triangle.cuh"

namespace isoctx::detail::lu {

enum class Goal { solution, factors };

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

/// One lane's part in the elimination.
template <class T, Tiling Tile>
class Strip {
 public:
  __device__ Strip(int number, int order, Strided<const T> matrix, Commons<T, Tile>& commons)
      : first_{number * columns},
        order_{order},
        upper_{commons.upper[a_.team()]},
        baton_{commons.baton},
        pivot_row_{upper_.row(0) + first_} {
    a_.load(matrix, order, first_, upper_);
#pragma unroll
    for (int r = 0; r < rows; ++r) tag_[r] = a_.row(r) < order ? ~a_.row(r) : never;
  }

  /// For the last strip.
  __device__ void load_right_hand_side(Strided<const T> b, int column) {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (waiting(r)) a_.at[r][columns - 1] = b(a_.row(r), column);
    }
  }

  /// Applies the steps of the strips to the left.
  __device__ void follow(int strips) {
#pragma unroll 1
    for (int leader = 0; leader * columns < first_; ++leader) {
#pragma unroll 1
      for (int post = 0; post < posts; ++post) {
        with_constant<posts>(post, [&](auto id) { await_barrier<1 + id>(strips - leader); });
        const int step = leader * columns + post * post_every;
        const int at = leader % 2 * columns + post * post_every;
        unsigned pivot_tags[post_every];
#pragma unroll
        for (int i = 0; i < post_every; ++i) pivot_tags[i] = baton_.pivot_tag[at + i][a_.team()];
#pragma unroll
        for (int i = 0; i < post_every; ++i) {
          T multipliers[rows];
#pragma unroll
          for (int r = 0; r < rows; ++r)
            multipliers[r] = baton_.multipliers[at + i][r][threadIdx.x % warp_size];
          T above[columns];
          spread(pivot_tags[i], step + i, 0, above);
          update(0, above, multipliers);
        }
      }
    }
  }

  /// Eliminates the strip's own columns, and posts each step if there is a relay.
  __device__ void lead(int strips, int largest) {
    unsigned pivot_tag = find_pivot(0);
#pragma unroll
    for (int k = 0; k < Tile.steps(); ++k) {
      if (k % stop_every == 0 && first_ + k >= largest) break;
      T above[columns];
      spread(pivot_tag, first_ + k, k, above);
      const T inverse = reciprocal(above[k]);
      T multipliers[rows];
#pragma unroll
      for (int r = 0; r < rows; ++r) multipliers[r] = a_.at[r][k] = a_.at[r][k] * inverse;
      if constexpr (Tile.relayed()) post(k, pivot_tag, multipliers, strips);
      update(k + 1, above, multipliers);
      if (k + 1 < Tile.steps()) pivot_tag = find_pivot(k + 1);
    }
  }

  __device__ void store_factors(const Factors<T>& factors, std::int64_t member) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (tag_[r] == never) continue;
      const int step = waiting(r) ? never : tag_[r];
      if (step >= first_ && step < never) factors.permutation(member)[step] = a_.row(r);
      const T* finished = upper_.row(step) + first_;
      T* element = factors.matrix(member).data + first_ * factors.pitch + a_.row(r);
#pragma unroll
      for (int k = 0; k < Tile.steps(); ++k, element += factors.pitch) {
        T value = a_.at[r][k];
        if (first_ + k >= step) value = finished[k];
        if (first_ + k < order_) *element = value;
      }
    }
  }

 private:
  using Upper = typename Commons<T, Tile>::Upper;

  static constexpr int rows = Tile.rows();
  static constexpr int columns = Tile.columns;
  static constexpr int stop_every = Tile.relayed() ? 1 : 4;  // Steps from one look at the order to the next.
  static constexpr int post_every = 2;                       // Steps from one signal of a leader to the next.
  static constexpr int posts = columns / post_every;
  static constexpr unsigned row_bits = std::bit_ceil(unsigned{Tile.lanes * rows}) - 1;
  static constexpr int never = 256;  // The step of a row that the matrix does not have.
  static_assert(!Tile.relayed() || (columns % post_every == 0 && posts < 16));

  __device__ bool waiting(int r) const { return static_cast<int>(tag_[r]) < 0; }

  /// The pivot row's tag. A key's low bits name its row, so one reduction does. Ties go to the first row.
  __device__ __forceinline__ unsigned find_pivot(int k) const {
    unsigned best = 0;
#pragma unroll
    for (int r = 0; r < rows; ++r) best = max(best, (rank(a_.at[r][k]) | row_bits) & tag_[r]);
    return team_max<Tile.lanes>(best) | ~row_bits;
  }

  /// Retires the pivot row, and gives every lane its columns from `from` on. Once the row is in U, its
  /// registers may take any values. Does no harm when no row is waiting.
  __device__ __forceinline__ void spread(unsigned pivot_tag, int step, int from, T (&above)[columns]) {
    const auto retire = [&](int r) { tag_[r] = tag_[r] == pivot_tag ? step : tag_[r]; };
    const auto offer = [&](int r) {
      a_.put(r, tag_[r] == pivot_tag, pivot_row_, from);
      retire(r);
    };
    if constexpr (Tile.lanes == warp_size) {
      with_constant<rows>(a_.slot_of(~pivot_tag), offer);
    } else if constexpr (rows == 2) {
      a_.put_either({tag_[0] == pivot_tag, tag_[1] == pivot_tag}, pivot_row_, from);
      retire(0);
      retire(1);
    } else {
#pragma unroll
      for (int r = 0; r < rows; ++r) offer(r);
    }
    __syncwarp();
    a_.get(above, pivot_row_, from);
    pivot_row_ += Upper::pitch_after(step);
  }

  __device__ __forceinline__ void post(int k, unsigned pivot_tag, const T (&multipliers)[rows], int strips) {
    const int at = first_ % (2 * columns) + k;
    if (a_.lane() == 0) baton_.pivot_tag[at][a_.team()] = pivot_tag;
#pragma unroll
    for (int r = 0; r < rows; ++r) baton_.multipliers[at][r][threadIdx.x % warp_size] = multipliers[r];
    if ((k + 1) % post_every != 0) return;
    with_constant<posts>(k / post_every, [&](auto id) { signal_barrier<1 + id>(strips - first_ / columns); });
  }

  __device__ __forceinline__ void update(int from, const T (&above)[columns], const T (&multipliers)[rows]) {
#pragma unroll
    for (int k = from; k < columns; ++k) {
#pragma unroll
      for (int r = 0; r < rows; ++r) subtract_product(a_.at[r][k], multipliers[r], above[k]);
    }
  }

  Patch<T, Tile> a_;
  const int first_;  // The strip's first column.
  const int order_;
  Upper& upper_;
  Baton<T, Tile>& baton_;
  T* pivot_row_;        // The strip's part of the row of U that the next step makes.
  unsigned tag_[rows];  // The complement of a row's number while it waits; then the step that chose it.
};

/// Block (i, j) solves for right-hand side j, and prefetches for block i + `ahead`. `Choice::tiling` is the
/// tiling, which nvcc does not take as a kernel's own template argument.
template <class T, class Choice, Goal Wanted>
__global__ void __maxnreg__(Choice::tiling.registers)
    eliminate_in_strips(const __grid_constant__ Group group, const Arrays<T> arrays, const Factors<T> factors,
                        int ahead) {
  constexpr Tiling tile = Choice::tiling;
  extern __shared__ Packet<std::byte> on_chip[];
  auto& commons = *reinterpret_cast<Commons<T, tile>*>(on_chip);
  const int team = Patch<T, tile>::team();
  const auto member = std::int64_t{blockIdx.x} * tile.teams() + team;
  const int strips = tile.relayed() ? blockDim.x / warp_size : 1;
  const int number = tile.relayed() ? warp_index() : 0;
  const int column = blockIdx.y;
  const auto solving = [&](const Placement& place) {
    return Wanted == Goal::solution && column < place.right_hand_sides;
  };

  Placement place = group[member];
  Strip<T, tile> strip{number, place.order, place.matrix(arrays.a), commons};
  if (number == strips - 1 && solving(place)) strip.load_right_hand_side(place.vectors(arrays.b), column);
  if (threadIdx.x == 0)
    prefetch(group, arrays.a, (std::int64_t{blockIdx.x} + ahead) * tile.teams(), tile.teams());
  if constexpr (tile.relayed()) strip.follow(strips);
  strip.lead(strips, group.order);
  if constexpr (Wanted == Goal::factors) strip.store_factors(factors, member);
  if (number < strips - 1) return;

  place = group[member];  // Cheaper than keeping it in registers.
  BackSubstitution<T, tile.lanes, tile.order> finish{commons.upper[team], place.order};
  const LuStatus status = finish.status();
  if (threadIdx.x % tile.lanes == 0 && column == 0 && place.order != Placement::absent)
    arrays.status[place.index] = status;
  if constexpr (Wanted == Goal::solution) {
    finish.solve(strips * tile.columns - 1, tile.relayed() ? group.order : tile.order);
    if (solving(place)) finish.store(place.vectors(arrays.x), column);
  }
}

}  // namespace isoctx::detail::lu
