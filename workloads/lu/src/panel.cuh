#pragma once

// Factors a panel: 32 columns of the rows that have not been pivots yet. A block owns the panel, which it
// transposes into shared memory, or into scratch memory if it is too tall for that. A thread owns a pair of
// rows, and holds a leaf of them, 8 columns, in registers, so a step needs one barrier and hardly any memory.
// The later columns are updated once for each leaf.

#include "warp.cuh"

namespace isoctx::detail::lu {

inline constexpr int panel_width = warp_size;
inline constexpr int leaf_width = 8;
inline constexpr int panel_max_warps = 16;
inline constexpr int panel_max_threads = panel_max_warps * warp_size;

template <class T>
struct alignas(16) Leaf {
  T at[leaf_width];
};

enum class Stature {
  on_chip,     ///< The panel fits in shared memory.
  in_scratch,  ///< It does not, but a leaf fits in registers.
  towering,    ///< A thread has several pairs, which it takes from memory at every step.
};

/// From column to column: on the chip odd, so that a row spreads over all banks, and elsewhere whole sectors.
constexpr int panel_pitch(int height, bool on_chip) { return on_chip ? height | 1 : round_up(height, 8); }

/// The elements of T that hold a panel and the numbers of its rows.
constexpr std::size_t panel_size(int height, bool on_chip) {
  return std::size_t{panel_width + 1} * panel_pitch(height, on_chip);
}

/// What a block shares besides its panel.
template <class T>
struct alignas(16) PanelHead {
  /// Each warp's candidate for the pivot.
  struct Bids {
    Leaf<T> values[panel_max_warps];
    int rows[panel_max_warps];
    unsigned keys[panel_max_warps];
  };

  Bids bids[2];                ///< For even and odd steps, so that a step needs one barrier.
  Leaf<T> upper[panel_width];  ///< The last leaf's rows of U, by column.
  int pivots[panel_width];
};

template <class T, Stature Size>
class Panel {
 public:
  __device__ Panel(T* memory, int height, PanelHead<T>& head)
      : values_{memory},
        origins_{reinterpret_cast<int*>(memory + panel_width * panel_pitch(height, on_chip))},
        height_{height},
        width_{min(height, panel_width)},
        head_{head} {}

  __device__ void load(Strided<T> columns, const std::int32_t* permutation) {
    for (int i = threadIdx.x; i < height_; i += blockDim.x) origins_[i] = permutation[i];
    __syncthreads();
    transfer([&](int row, int column) { return columns(origins_[row], column); },
             [&](int row, int column, T value) { at(row, column) = value; });
    __syncthreads();
  }

  __device__ void factor() {
    for (left_ = 0; left_ < width_; left_ += leaf_width) {
      if (holding) read(threadIdx.x, held_);
#pragma unroll
      for (int k = 0; k < leaf_width; ++k) {
        if (left_ + k < width_) eliminate(k);
      }
      if (holding) write(held_);
      __syncthreads();
      if (left_ + leaf_width >= width_) break;
      if (threadIdx.x >= left_ + leaf_width && threadIdx.x < panel_width) finish_pivot_rows(threadIdx.x);
      __syncthreads();
      each_pair([this](Pair& pair) { update_later_leaves(pair); });
    }
  }

  __device__ void store(Strided<T> columns) const {
    transfer([&](int row, int column) { return at(row, column); },
             [&](int row, int column, T value) { columns(origin(row), column) = value; });
  }

  /// Moves the pivots to the front of the permutation, and the rows that were there to their places. For one
  /// warp.
  __device__ void permute(std::int32_t* permutation) const {
    const int pivot = lane() < width_ ? head_.pivots[lane()] : 0;
    const unsigned vacated = __ballot_sync(all_lanes, pivot >= width_);
    const unsigned displaced = __ballot_sync(all_lanes, lane() < width_ && origins_[lane()] >= 0);
    if (lane() < width_) permutation[lane()] = origin(pivot);
    if (pivot >= width_) permutation[pivot] = origin(__fns(displaced, 0, __popc(vacated << (31 - lane()))));
  }

  /// Notes the panel's first fault, unless an earlier panel had one. For one warp.
  __device__ void report(int first, LuStatus& status) const {
    const LuFault fault = lane() < width_ ? fault_of(at(head_.pivots[lane()], lane())) : LuFault::none;
    const unsigned faulty = __ballot_sync(all_lanes, fault != LuFault::none);
    if (lane() != max(__ffs(faulty) - 1, 0) || (first > 0 && !status.ok())) return;
    status = faulty == 0 ? LuStatus{} : LuStatus{fault, first + lane()};
  }

 private:
  static constexpr bool on_chip = Size == Stature::on_chip;
  static constexpr bool holding = Size != Stature::towering;

  struct Row {
    Leaf<T> values;
    int number;
    bool waiting;  // To become a pivot.
  };
  using Pair = Row[2];

  static __device__ int lane() { return threadIdx.x % warp_size; }
  static __device__ int warp() { return threadIdx.x / warp_size; }
  static __device__ int warps() { return blockDim.x / warp_size; }
  __device__ T& at(int row, int column) const {
    return values_[column * panel_pitch(height_, on_chip) + row];
  }
  __device__ int origin(int row) const { return max(origins_[row], ~origins_[row]); }

  /// Copies the whole panel. In scratch memory a warp takes patches, which are runs in either layout.
  __device__ __forceinline__ void transfer(auto get, auto put) const {
    constexpr int in_flight = sizeof(T) < 16 ? 32 : 16;
    constexpr int down = on_chip ? 1 : 8;
    const auto column = [](int i) { return i % down * (warp_size / down) + lane() / down; };
    for (int top = warp() * in_flight; top < height_; top += warps() * in_flight) {
      const auto row = [top](int i) { return top + i / down * down + lane() % down; };
      T values[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i)
        values[i] = get(min(row(i), height_ - 1), min(column(i), width_ - 1));
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (row(i) < height_ && column(i) < width_) put(row(i), column(i), values[i]);
      }
    }
  }

  __device__ __forceinline__ void read(int first, Pair& pair) const {
#pragma unroll
    for (Row& row : pair) {
      row = {.number = first, .waiting = first < height_ && origins_[first] >= 0};
#pragma unroll
      for (int k = 0; k < leaf_width; ++k) {
        if (first < height_) row.values.at[k] = at(first, left_ + k);
      }
      first += blockDim.x;
    }
  }

  __device__ __forceinline__ void write(const Pair& pair) {
#pragma unroll
    for (const Row& row : pair) {
      if (row.number >= height_) continue;
      if (!row.waiting) origins_[row.number] = ~origin(row.number);
#pragma unroll
      for (int k = 0; k < leaf_width; ++k) at(row.number, left_ + k) = row.values.at[k];
    }
  }

  __device__ __forceinline__ void each_pair(auto visit) {
    if constexpr (holding) {
      visit(held_);
    } else {
#pragma unroll 1
      for (int first = threadIdx.x; first < height_; first += 2 * blockDim.x) {
        Pair pair;
        read(first, pair);
        visit(pair);
        write(pair);
      }
    }
  }

  /// The lane with the greatest key. The low bits of the keys make way for its number.
  static __device__ int best_lane(unsigned key) {
    return ~team_max((key | (warp_size - 1)) ^ lane()) % warp_size;
  }

  __device__ __forceinline__ void bid(int k, typename PanelHead<T>::Bids& bids) {
    unsigned key = 0;
    Row best = holding ? held_[0] : Row{};
    each_pair([&](Pair& pair) {
#pragma unroll
      for (const Row& row : pair) {
        const bool better = row.waiting && rank(row.values.at[k]) > key;
        key = better ? rank(row.values.at[k]) : key;
        best.number = better ? row.number : best.number;
#pragma unroll
        for (int j = k; j < leaf_width; ++j)
          best.values.at[j] = select(better, row.values.at[j], best.values.at[j]);
      }
    });
    if (lane() != best_lane(key)) return;
    bids.keys[warp()] = key;
    bids.rows[warp()] = best.number;
#pragma unroll
    for (int j = k; j < leaf_width; ++j) bids.values[warp()].at[j] = best.values.at[j];
  }

  __device__ __forceinline__ void eliminate(int k) {
    auto& bids = head_.bids[k % 2];
    bid(k, bids);
    __syncthreads();
    const int winner = best_lane(lane() < warps() ? bids.keys[lane()] : 0);
    const int pivot = bids.rows[winner];
    const Leaf<T> above = bids.values[winner];
    const T inverse = reciprocal(above.at[k]);
    if (threadIdx.x == 0) head_.pivots[left_ + k] = pivot;
    each_pair([&](Pair& pair) {
#pragma unroll
      for (Row& row : pair) {
        row.waiting &= row.number != pivot;
        const T multiplier = select(row.waiting, row.values.at[k] * inverse, T{});
        row.values.at[k] = select(row.waiting, multiplier, row.values.at[k]);
#pragma unroll
        for (int j = k + 1; j < leaf_width; ++j) subtract_product(row.values.at[j], multiplier, above.at[j]);
      }
    });
  }

  /// Brings one later column of the leaf's pivot rows up to date.
  __device__ void finish_pivot_rows(int column) {
    Leaf<T> upper;
#pragma unroll
    for (int k = 0; k < leaf_width; ++k) {
      const int pivot = head_.pivots[left_ + k];
      upper.at[k] = at(pivot, column);
#pragma unroll
      for (int j = 0; j < k; ++j) subtract_product(upper.at[k], at(pivot, left_ + j), upper.at[j]);
    }
    head_.upper[column] = upper;
#pragma unroll
    for (int k = 0; k < leaf_width; ++k) at(head_.pivots[left_ + k], column) = upper.at[k];
  }

  __device__ __forceinline__ void update_later_leaves(const Pair& pair) {
    constexpr int together = 4;
    for (int first = left_ + leaf_width; first < width_; first += together) {
      T values[together][2]{};
      const auto each_value = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < 2 * together; ++i) visit(values[i / 2][i % 2], pair[i % 2], first + i / 2);
      };
      each_value([&](T& value, const Row& row, int column) {
        if (row.waiting) value = at(row.number, column);
      });
      each_value([&](T& value, const Row& row, int column) {
#pragma unroll
        for (int k = 0; k < leaf_width; ++k)
          subtract_product(value, row.values.at[k], head_.upper[column].at[k]);
      });
      each_value([&](T& value, const Row& row, int column) {
        if (row.waiting) at(row.number, column) = value;
      });
    }
  }

  T* values_;
  int* origins_;  // Where each of the panel's rows is in the matrix; complemented once it is a pivot.
  int height_;
  int width_;
  PanelHead<T>& head_;
  int left_;  // The leaf's first column.
  Pair held_;
};

/// Factors the panel whose top left corner is (first, first). Shared memory starts with the head.
template <class T, Stature Size>
__global__ void __launch_bounds__(panel_max_threads)
    factor_panel(const __grid_constant__ Group group, const Factors<T> factors, LuStatus* status, int first,
                 T* scratch) {
  extern __shared__ Packet<std::byte> on_chip[];
  auto* head = reinterpret_cast<PanelHead<T>*>(on_chip);
  const Placement place = group[blockIdx.x];
  if (first >= place.order) return;
  T* memory = Size == Stature::on_chip ? reinterpret_cast<T*>(head + 1)
                                       : scratch + blockIdx.x * panel_size(group.order, false);
  const Strided<T> columns{&factors.matrix(blockIdx.x)(0, first), factors.pitch, 1};
  std::int32_t* permutation = factors.permutation(blockIdx.x) + first;

  Panel<T, Size> panel{memory, place.order - first, *head};
  panel.load(columns, permutation);
  panel.factor();
  panel.store(columns);
  if (threadIdx.x >= warp_size) return;
  panel.permute(permutation);
  panel.report(first, status[place.index]);
}

}  // namespace isoctx::detail::lu
