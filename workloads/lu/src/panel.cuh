#pragma once

// Factors a panel: 32 columns of the rows that have not been pivots yet. A block owns the panel, and a thread
// its rows. It is transposed into shared memory, or into scratch memory if it is too tall for that. In
// Crout's order a step only reads the earlier columns, so each element is written twice, not once for each
// step.

#include "warp.cuh"

namespace isoctx::detail::lu {

inline constexpr int panel_width = warp_size;
inline constexpr int panel_max_threads = 512;

/// A panel's columns lie an odd distance apart, so that a row spreads over all banks.
constexpr int panel_pitch(int height) { return height | 1; }

/// The elements of T that hold a panel and the numbers of its rows.
constexpr std::size_t panel_size(int height) { return std::size_t{panel_width + 1} * panel_pitch(height); }

/// A candidate for the pivot.
struct Candidate {
  unsigned rank;  ///< 0 for none.
  int row;

  /// The warp's best. Ties go to the first row.
  __device__ Candidate best() const {
    const unsigned top = team_max(rank);
    return {top, static_cast<int>(~team_max(rank == top ? ~row : 0))};
  }
};

/// What a block shares besides its panel.
template <class T>
struct alignas(16) PanelHead {
  T rows[panel_width][panel_width + 1];  ///< The finished pivot rows, of L and of U.
  T inverse;                             ///< Of the last pivot.
  Candidate candidates[panel_max_threads / warp_size];
};

template <class T>
class Panel {
 public:
  __device__ Panel(T* memory, int height, PanelHead<T>& head)
      : values_{memory, 1, panel_pitch(height)},
        origins_{reinterpret_cast<int*>(&values_(0, panel_width))},
        height_{height},
        width_{min(height, panel_width)},
        head_{head} {}

  __device__ void load(Strided<T> columns, const std::int32_t* permutation) {
    for (int i = threadIdx.x; i < height_; i += blockDim.x) origins_[i] = permutation[i];
    __syncthreads();
    constexpr int in_flight = 8;
    for (int first = warp() * in_flight; first < height_ && lane() < width_; first += warps() * in_flight) {
      T loaded[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) loaded[i] = columns(origins_[min(first + i, height_ - 1)], lane());
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i < height_) at(first + i, lane()) = loaded[i];
      }
    }
    __syncthreads();
  }

  __device__ void factor() {
    for (int k = 0; k < width_; ++k) {
      const Candidate best = finish_column(k).best();
      if (lane() == 0) head_.candidates[warp()] = best;
      __syncthreads();
      if (warp() == 0) finish_row(k, (lane() < warps() ? head_.candidates[lane()] : Candidate{}).best().row);
      __syncthreads();
    }
  }

  __device__ void store(Strided<T> columns, std::int32_t* permutation) {
    for (int i = threadIdx.x; i < height_; i += blockDim.x) permutation[i] = origins_[i];
    const T inverse = head_.inverse;
#pragma unroll 4
    for (int i = warp(); i < height_ && lane() < width_; i += warps()) {
      const T below = select(lane() == width_ - 1, at(i, lane()) * inverse, at(i, lane()));
      columns(origins_[i], lane()) = i < width_ ? head_.rows[i][lane()] : below;
    }
  }

  /// Notes the panel's first fault, unless an earlier panel had one. For one warp.
  __device__ void report(int first, LuStatus& status) const {
    const LuFault fault = lane() < width_ ? fault_of(head_.rows[lane()][lane()]) : LuFault::none;
    const unsigned faulty = __ballot_sync(all_lanes, fault != LuFault::none);
    if (lane() != max(__ffs(faulty) - 1, 0) || (first > 0 && !status.ok())) return;
    status = faulty == 0 ? LuStatus{} : LuStatus{fault, first + lane()};
  }

 private:
  static __device__ int lane() { return threadIdx.x % warp_size; }
  static __device__ int warp() { return threadIdx.x / warp_size; }
  static __device__ int warps() { return blockDim.x / warp_size; }
  __device__ T& at(int row, int column) const { return values_.data[column * values_.column_stride + row]; }

  /// An element less the contributions of the first `steps` steps.
  __device__ T reduced(int row, int column, int steps) const {
    T value = at(row, column);
#pragma unroll 8
    for (int t = 0; t < steps; ++t) subtract_product(value, at(row, t), head_.rows[t][column]);
    return value;
  }

  /// Scales column k - 1, brings column k up to date, and returns this thread's candidate from it.
  __device__ Candidate finish_column(int k) {
    Candidate best{};
    for (int i = k + threadIdx.x; i < height_; i += blockDim.x) {
      T value = reduced(i, k, k - 1);
      if (k > 0) {
        const T multiplier = at(i, k - 1) * head_.inverse;
        at(i, k - 1) = multiplier;
        subtract_product(value, multiplier, head_.rows[k - 1][k]);
      }
      at(i, k) = value;
      if (rank(value) > best.rank) best = {rank(value), i};
    }
    return best;
  }

  /// Brings the pivot row up to date, in the head, and gives its place to row k. For one warp.
  __device__ void finish_row(int k, int pivot_row) {
    const int column = min(lane(), width_ - 1);
    const T inverse = reciprocal(at(pivot_row, k));
    const T finished = reduced(pivot_row, column, column > k ? k : 0);
    const T displaced = at(k, column);
    __syncwarp();
    head_.rows[k][lane()] = finished;
    if (lane() < width_) at(pivot_row, lane()) = displaced;
    if (lane() == 0) {
      head_.inverse = inverse;
      const int origin = origins_[pivot_row];
      origins_[pivot_row] = origins_[k];
      origins_[k] = origin;
    }
  }

  Strided<T> values_;
  int* origins_;  // Where each of the panel's rows is in the matrix.
  int height_;
  int width_;
  PanelHead<T>& head_;
};

/// Factors the panel whose top left corner is (first, first). Shared memory holds the head, and if OnChip the
/// panel, which otherwise goes to `scratch`.
template <class T, bool OnChip>
__global__ void __launch_bounds__(panel_max_threads)
    factor_panel(const __grid_constant__ Group group, const Factors<T> factors, LuStatus* status, int first,
                 T* scratch) {
  extern __shared__ Packet<std::byte> on_chip[];
  auto* head = reinterpret_cast<PanelHead<T>*>(on_chip);
  const Placement place = group[blockIdx.x];
  if (first >= place.order) return;
  T* memory = OnChip ? reinterpret_cast<T*>(head + 1) : scratch + blockIdx.x * panel_size(group.order);
  const Strided<T> columns{&factors.matrix(blockIdx.x)(0, first), factors.pitch, 1};
  std::int32_t* permutation = factors.permutation(blockIdx.x) + first;

  Panel<T> panel{memory, place.order - first, *head};
  panel.load(columns, permutation);
  panel.factor();
  panel.store(columns, permutation);
  if (threadIdx.x < warp_size) panel.report(first, status[place.index]);
}

}  // namespace isoctx::detail::lu
