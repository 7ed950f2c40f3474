// The harmonic operator in one kernel, which reads each value once and writes y once.
//
// A block owns a few rows, and forms their products G_j x_j and C_j x_j in shared memory. Then each warp owns
// 8 rows by 4 harmonics of y, which it gets from them and the coefficients on the FP64 matrix unit. If rows
// are too few to fill the device, only latency counts: a block then owns one, and some of its threads fetch
// the coefficients while the others form the products.

#include <algorithm>

#include "ceil_div.hpp"
#include "complex.cuh"
#include "launch.cuh"
#include "row_sums.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t resident_threads = 768;  // On a multiprocessor: as many as need no spills.
  static constexpr std::uint32_t least_threads = 128;
  static constexpr std::uint32_t most_threads = 384;
  static constexpr std::size_t shared_bytes = 40 << 10;  // Beyond this a block takes fewer rows.
  static constexpr std::uint32_t steps = 8;              // Of the matrix unit, whose operands load together.

  // Of a block that owns a lone row.
  static constexpr std::uint32_t lone_samples = 128;
  static constexpr std::uint32_t lone_harmonics = 32;
  static constexpr std::uint32_t team = 8;  // Threads that share a harmonic.
  static constexpr std::uint32_t lone_threads = lone_samples + lone_harmonics * team;
};

/// The shape of the matrix instruction. A harmonic takes two of its 8 columns.
constexpr std::uint32_t tile_rows = 8;
constexpr std::uint32_t tile_harmonics = 4;
constexpr std::uint32_t tile_samples = 4;

/// An element of y in two parts: the sums over j of m_ij G_j x_j and of m_ij C_j x_j.
struct Mixed {
  double2 from_g{};
  double2 from_c{};

  /// Adds A B over a warp, where A is the products and B the coefficients. Lane 4 r + k gives A[r][k] and
  /// B[k][r], and holds columns 2 k and 2 k + 1 of row r.
  __device__ void add_tile(double2 a, double b) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(from_g.x), "+d"(from_g.y), "+d"(from_c.x), "+d"(from_c.y)
        : "d"(a.x), "d"(a.y), "d"(b));
#else
    const std::uint32_t own = threadIdx.x % tile_samples * 2 * tile_samples;
    for (std::uint32_t k = 0; k < tile_samples; ++k) {
      add({__shfl_sync(~0U, a.x, k, tile_samples), __shfl_sync(~0U, a.y, k, tile_samples)},
          {__shfl_sync(~0U, b, own + k), __shfl_sync(~0U, b, own + tile_samples + k)});
    }
#endif
  }

  __device__ void add(double2 products, double2 m) {
    from_g = from_g + products.x * m;
    from_c = from_c + products.y * m;
  }

  __device__ double2 total(double2 w) const { return multiply_add(w, from_c, from_g); }
};

/// Where the values are streamed, y is too, which leaves the cache to x.
template <bool Streamed>
__device__ void put(const Mixing& out, std::size_t row, std::uint32_t harmonic, double2 value) {
  double2& y = out.y[row * out.y_stride + harmonic];
  if (out.add) value = y + value;
  if constexpr (Streamed) {
    __stcs(&y, value);
  } else {
    y = value;
  }
}

/// A block's (G x, C x), as [row][sample].
struct RowProducts {
  double2* sums;
  std::uint32_t stride;
  std::uint32_t samples;
  std::uint32_t first_row;
  std::uint32_t rows;
};

/// One warp's tile of y. Lanes beyond the last row or harmonic repeat it, and write nothing.
template <bool Streamed>
__device__ void mix_tile(const RowProducts& products, const Mixing& out, std::uint32_t first_row,
                         std::uint32_t first_harmonic) {
  const std::uint32_t r = threadIdx.x % warp_size / tile_samples;
  const std::uint32_t k = threadIdx.x % tile_samples;
  const std::uint32_t row = first_row + r;
  const std::uint32_t harmonic = first_harmonic + k;
  const double2* left = products.sums + min(row, products.rows - 1) * products.stride;
  const double* right = &out.m[min(first_harmonic + r / 2, out.harmonics - 1) * products.samples].x + r % 2;
  const double2 w = __ldg(out.w + min(harmonic, out.harmonics - 1));

  Mixed mixed;
  for (std::uint32_t first = 0; first < products.samples; first += Tuning::steps * tile_samples) {
    double m[Tuning::steps];
    for (std::uint32_t i = 0, j = first + k; i < Tuning::steps; ++i, j += tile_samples) {
      m[i] = j < products.samples ? __ldg(right + 2 * j) : 0;
    }
    for (std::uint32_t i = 0, j = first + k; i < Tuning::steps; ++i, j += tile_samples) {
      mixed.add_tile(j < products.samples ? left[j] : double2{}, m[i]);
    }
  }
  if (row < products.rows && harmonic < out.harmonics)
    put<Streamed>(out, products.first_row + row, harmonic, mixed.total(w));
}

/// Asks the L2 cache for the columns of some short rows, and for the part of x on their diagonal. All ranges
/// must be aligned to 16 bytes.
__device__ void prefetch([[maybe_unused]] const SparseProducts& in, [[maybe_unused]] std::uint32_t first_row,
                         [[maybe_unused]] std::uint32_t rows) {
#if __CUDA_ARCH__ >= 900
  const auto ask = [](const auto* start, std::uint32_t count) {
    const std::uint32_t bytes = count * sizeof *start;
    if (bytes != 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start), "r"(bytes));
  };
  ask(in.x + std::size_t{first_row} * in.samples, rows * in.samples);
  const std::int32_t first = in.rows[first_row].first & ~3;
  ask(in.columns + first, (in.rows[first_row + rows].first & ~3) - first);
#endif
}

/// How rows are dealt to blocks.
struct Dealing {
  std::uint32_t block_rows;
  std::uint32_t stride;  ///< Of their products in shared memory.
  std::uint32_t lead;    ///< A block prefetches for the one this far on. 0 for none.
};

template <bool Streamed, class Pack>
__global__ void __launch_bounds__(Tuning::most_threads, Tuning::resident_threads / Tuning::most_threads)
    rows_kernel(SparseProducts in, Mixing out, Dealing dealing) {
  extern __shared__ double2 sums[];
  const auto [block_rows, stride, lead] = dealing;
  const std::uint32_t first_row = out.first_row + blockIdx.x * block_rows;
  const RowProducts products{sums, stride, in.samples, first_row, min(block_rows, out.end_row - first_row)};
  if (samples_in<Pack> == 2 && lead != 0 && threadIdx.x == blockDim.x - 1 &&
      blockIdx.x + lead + 1 < gridDim.x) {
    prefetch(in, first_row + lead * block_rows, block_rows);
  }
  const std::uint32_t packs = in.samples / samples_in<Pack>;
  for (std::uint32_t i = threadIdx.x; i < products.rows * packs; i += blockDim.x) {
    const std::uint32_t row = i / packs;
    const std::uint32_t pack = i % packs;
    reinterpret_cast<Sums<Pack>*>(sums + row * stride)[pack] =
        sum_row<Streamed, Pack>(in, first_row + row, pack);
  }
  __syncthreads();
  const std::uint32_t across = ceil_div(out.harmonics, tile_harmonics);
  const std::uint32_t tiles = ceil_div(products.rows, tile_rows) * across;
  for (std::uint32_t tile = threadIdx.x / warp_size; tile < tiles; tile += blockDim.x / warp_size) {
    mix_tile<Streamed>(products, out, tile / across * tile_rows, tile % across * tile_harmonics);
  }
}

/// The first threads own a sample each, and the teams after them a harmonic each.
__global__ void __launch_bounds__(Tuning::lone_threads, 1) lone_row_kernel(SparseProducts in, Mixing out) {
  constexpr std::uint32_t steps = Tuning::lone_samples / Tuning::team;
  __shared__ double2 sums[Tuning::lone_samples];
  const std::uint32_t row = out.first_row + blockIdx.x;
  const bool mixes = threadIdx.x >= Tuning::lone_samples;
  const std::uint32_t harmonic =
      blockIdx.y * Tuning::lone_harmonics + (threadIdx.x - Tuning::lone_samples) / Tuning::team;
  const std::uint32_t lane = threadIdx.x % Tuning::team;
  double2 m[steps];
  double2 w;
  if (mixes) {
    const std::uint32_t read = min(harmonic, out.harmonics - 1);
    w = __ldg(out.w + read);
    for (std::uint32_t i = 0, j = lane; i < steps; ++i, j += Tuning::team) {
      m[i] = j < in.samples ? __ldg(out.m + read * in.samples + j) : double2{};
    }
  } else {
    sums[threadIdx.x] = threadIdx.x < in.samples ? sum_row<false>(in, row, threadIdx.x)[0] : double2{};
  }
  __syncthreads();
  if (!mixes) return;
  Mixed mixed;
  for (std::uint32_t i = 0; i < steps; ++i) mixed.add(sums[i * Tuning::team + lane], m[i]);
  double2 y = mixed.total(w);
  for (int apart = Tuning::team / 2; apart > 0; apart /= 2) {
    y = y + double2{__shfl_xor_sync(~0U, y.x, apart), __shfl_xor_sync(~0U, y.y, apart)};
  }
  if (lane == 0 && harmonic < out.harmonics) put<false>(out, row, harmonic, y);
}

}  // namespace

void mix_rows(const Queue& queue, const SparseProducts& products, const Mixing& mixing) {
  const std::uint32_t rows = mixing.end_row - mixing.first_row;
  const auto multiprocessors = static_cast<std::uint32_t>(queue.device.multiprocessors);
  const std::uint32_t groups = ceil_div(mixing.harmonics, Tuning::lone_harmonics);
  if (products.samples <= Tuning::lone_samples && rows <= multiprocessors / groups) {
    return launch(lone_row_kernel, {.blocks = {rows, groups}, .threads = Tuning::lone_threads}, queue,
                  products, mixing);
  }

  // An odd number of tiles' samples, so that the two rows that a quarter warp reads lie in different banks.
  const std::uint32_t stride = (ceil_div(products.samples, tile_samples) | 1U) * tile_samples;
  // Two samples to a thread halve the instructions, which counts where memory is the limit.
  const bool in_pairs = products.streamed && products.samples % 2 == 0 &&
                        reinterpret_cast<std::uintptr_t>(products.x) % sizeof(double2) == 0;
  const std::uint32_t packs = products.samples / (in_pairs ? 2 : 1);
  std::uint32_t block_rows =
      std::max(Tuning::least_threads / (std::max(packs, 2U) * tile_rows), 1U) * tile_rows;
  const auto shared_bytes = [&] { return block_rows * stride * sizeof(double2); };
  while (
      shared_bytes() > Tuning::shared_bytes ||
      (rows / block_rows < multiprocessors && block_rows * packs > Tuning::most_threads && block_rows > 1)) {
    block_rows /= 2;
  }
  // Blocks are as large as still lets them all run at once.
  const std::uint32_t blocks = ceil_div(rows, block_rows);
  const std::uint32_t room =
      Tuning::resident_threads / ceil_div(blocks, multiprocessors) / warp_size * warp_size;
  const std::uint32_t threads =
      std::clamp(room, std::uint32_t{Tuning::least_threads}, std::uint32_t{Tuning::most_threads});
  // A row's loads wait for its columns and then for x, which is slow unless the cache has kept those.
  const bool cold = products.piece_sums == nullptr &&
                    std::size_t{rows} * products.samples * sizeof(double) > queue.device.l2_bytes / 2;
  const std::uint32_t lead = cold ? Tuning::resident_threads / threads * multiprocessors : 0;
  launch(in_pairs            ? rows_kernel<true, double2>
         : products.streamed ? rows_kernel<true, double>
                             : rows_kernel<false, double>,
         {.blocks = blocks, .threads = threads, .shared_bytes = shared_bytes()}, queue, products, mixing,
         {block_rows, stride, lead});
}

}  // namespace isoctx::detail
