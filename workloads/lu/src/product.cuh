#pragma once

// Brings a tile of a large matrix up to date in one go: A less the product of the finished parts of L and U.
// So A is read once, the factors are written once, and the products are long. Four warps share the operands,
// which arrive in shared memory while the last ones are multiplied. Each warp sums 32 x 16 elements, dealt to
// its lanes as the FP64 tensor instruction has them, which it uses where there is one.

#include <cuda_pipeline_primitives.h>

#include "panel.cuh"

namespace isoctx::detail::lu {

/// Where a step's tiles lie.
enum class Side {
  below,   ///< In the panel, before it is factored.
  beside,  ///< In the panel's pivot rows, to its right, afterwards.
};

inline constexpr int product_threads = 4 * warp_size;
inline constexpr int tile_length = 2 * panel_width;

/// One slice of the operands. The padding puts the lanes' reads in different banks.
template <class T, Side Where>
struct alignas(16) Slice {
  static constexpr int rows = Where == Side::below ? tile_length : panel_width;
  static constexpr int columns = Where == Side::below ? panel_width : tile_length;
  static constexpr int depth = 128 / sizeof(T);

  T l[rows][depth + 4];
  T u[depth][columns + 4];
};

/// A lane's elements of a tile: 4 rows, 8 apart, by two pairs of columns.
template <class T, Side Where>
struct Fragment {
  using Operands = Slice<T, Where>;
  static constexpr int warps_across = Operands::columns / 16;

  T at[4][4];

  static __device__ int quad() { return threadIdx.x % warp_size / 4; }
  static __device__ int in_quad() { return threadIdx.x % 4; }
  static __device__ int top() { return threadIdx.x / warp_size / warps_across * 32; }
  static __device__ int left() { return threadIdx.x / warp_size % warps_across * 16; }
  static __device__ int row(int i) { return top() + quad() + 8 * i; }
  static __device__ int column(int j) { return left() + 2 * in_quad() + j % 2 + j / 2 * 8; }

  __device__ void subtract(const Operands& slice) {
#if __CUDA_ARCH__ >= 900
    if constexpr (std::is_same_v<T, double>) {
#pragma unroll
      for (int first = 0; first < Operands::depth; first += 4) {
        const int k = first + in_quad();
#pragma unroll
        for (int j = 0; j < 4; j += 2) {
          const double u = -slice.u[k][left() + quad() + 4 * j];
#pragma unroll
          for (int i = 0; i < 4; i += 2) {
            asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
                "{%0,%1,%2,%3};"
                : "+d"(at[i][j]), "+d"(at[i][j + 1]), "+d"(at[i + 1][j]), "+d"(at[i + 1][j + 1])
                : "d"(slice.l[row(i)][k]), "d"(slice.l[row(i + 1)][k]), "d"(u));
          }
        }
      }
    } else
#endif
    {
#pragma unroll 4
      for (int k = 0; k < Operands::depth; ++k) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
#pragma unroll
          for (int j = 0; j < 4; ++j) subtract_product(at[i][j], slice.l[row(i)][k], slice.u[k][column(j)]);
        }
      }
    }
  }

  /// Divides from the left by a triangle that has ones on its diagonal, and is stored with zeros from there.
  __device__ void divide(const T (&triangle)[panel_width][panel_width + 1]) {
#pragma unroll
    for (int done = 0; done < 4; ++done) {
#pragma unroll 1
      for (int source = 0; source < 8; ++source) {
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const T above = broadcast(at[done][j], 4 * source + in_quad());
#pragma unroll
          for (int i = done; i < 4; ++i)
            subtract_product(at[i][j], triangle[row(i)][8 * done + source], above);
        }
      }
    }
  }
};

/// Starts to copy a block of whole packets. `source(row, column)` is the address of an element.
template <class T, int Rows, int PaddedColumns>
__device__ void fetch(T (&block)[Rows][PaddedColumns], auto source) {
  constexpr int across = (PaddedColumns - 4) / Packet<T>::size;
#pragma unroll
  for (int first = 0; first < Rows * across; first += product_threads) {
    const int row = (first + threadIdx.x) / across;
    const int column = (first + threadIdx.x) % across * Packet<T>::size;
    __pipeline_memcpy_async(&block[row][column], source(row, column), sizeof(Packet<T>));
  }
}

/// One launch's work, next to the panel whose top left corner is (first, first).
struct Update {
  int first;
  int applied;  ///< The columns of L that the tiles have had already.
  bool fresh;   ///< The tiles are still in A alone.
  int tiles;    ///< For each system.
};

/// Brings the tiles on one side of a panel up to date, and with more blocks in y also those below the later
/// panels. The first launch also starts the permutation.
template <class T, Side Where>
__global__ void __launch_bounds__(product_threads, sizeof(T) <= 8 ? 5 : 3)
    update_tiles(const __grid_constant__ Group group, const T* a, const Factors<T> factors,
                 const Update update) {
  const int first = update.first;
  using Operands = Slice<T, Where>;
  __shared__ Operands slices[2];
  __shared__ int origins[Operands::rows];
  const int member = blockIdx.x / update.tiles;
  const int along = blockIdx.x % update.tiles * tile_length;
  const int top = first + (Where == Side::below ? along : 0);
  const int left = first + (Where == Side::below ? blockIdx.y * panel_width : panel_width + along);
  const Placement place = group[member];
  const int order = place.order;
  if (top >= order || left >= order) return;
  const Strided<T> lu{factors.matrix(member).data, factors.pitch, 1};
  std::int32_t* permutation = factors.permutation(member);

  // A tile that overhangs the matrix repeats its last row and packet, and stores neither.
  if (threadIdx.x < Operands::rows) {
    const int row = top + threadIdx.x;
    const bool starting = Where == Side::below && first == 0;
    if (starting && row < order && left == 0) permutation[row] = row;
    origins[threadIdx.x] = starting ? min(row, order - 1) : permutation[min(row, order - 1)];
  }
  __syncthreads();
  const int last_packet = (order - 1) / Packet<T>::size * Packet<T>::size;
  const auto fetch_slice = [&](int k) {
    Operands& slice = slices[k / Operands::depth % 2];
    fetch(slice.l, [&](int row, int column) { return &lu(origins[row], k + column); });
    fetch(slice.u,
          [&](int row, int column) { return &lu(permutation[k + row], min(left + column, last_packet)); });
    __pipeline_commit();
  };
  if (update.applied < first) fetch_slice(update.applied);

  Fragment<T, Where> sum;
  const Strided<const T> matrix =
      update.fresh ? place.matrix(a) : Strided<const T>{lu.data, factors.pitch, 1};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j)
      sum.at[i][j] = matrix(origins[sum.row(i)], min(left + sum.column(j), order - 1));
  }
  for (int k = update.applied; k < first; k += Operands::depth) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (k + Operands::depth < first) fetch_slice(k + Operands::depth);
    sum.subtract(slices[k / Operands::depth % 2]);
  }

  if constexpr (Where == Side::beside) {
    auto& triangle = reinterpret_cast<T(&)[panel_width][panel_width + 1]>(slices);
    static_assert(sizeof triangle <= sizeof slices);
    __syncthreads();
    const int column = threadIdx.x % warp_size;
#pragma unroll
    for (int i = 0; i < panel_width; i += product_threads / warp_size) {
      const int row = i + threadIdx.x / warp_size;
      triangle[row][column] = select(column < row, lu(origins[row], first + column), T{});
    }
    __syncthreads();
    sum.divide(triangle);
  }

#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; j += 2) {
      if (top + sum.row(i) >= order || left + sum.column(j) >= order) continue;
      T& place_of_pair = lu(origins[sum.row(i)], left + sum.column(j));  // The pitch has room for both.
      reinterpret_cast<Packet<T, 2>&>(place_of_pair) = {sum.at[i][j], sum.at[i][j + 1]};
    }
  }
}

}  // namespace isoctx::detail::lu
