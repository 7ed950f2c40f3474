// The harmonic operator, reading each value once and writing y once.
//
// A block owns a few rows. First each thread owns one sample of one row, and forms G_j x_j and C_j x_j there.
// Samples lie side by side in memory, so every access is contiguous and a warp does not diverge, whatever
// the pattern. The products stay in shared memory. Then each warp owns 8 rows by 4 harmonics of y, which it
// gets from them and the coefficients on the FP64 matrix unit. A row too long for one thread is cut into
// pieces, which an earlier kernel sums. No sum depends on timing.

#include <algorithm>
#include <cuda/cmath>

#include "column.cuh"
#include "harmonic_kernels.hpp"
#include "launch.cuh"
#include "tune.hpp"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 256;
  static constexpr std::size_t shared_bytes = 40 << 10;  // Beyond this a block takes fewer rows.
};

constexpr std::uint32_t warp_size = 32;
constexpr std::uint32_t warps = Tuning::threads / warp_size;

/// The shape of the matrix instruction. A harmonic takes two of its 8 columns.
constexpr std::uint32_t tile_rows = 8;
constexpr std::uint32_t tile_harmonics = 4;
constexpr std::uint32_t tile_samples = 4;

/// (G x, C x) at one sample, over `count` entries from `first` on.
template <int Loads>
__device__ double2 sum_entries(const SparseProducts& in, std::uint32_t first, int count,
                               std::uint32_t sample) {
  const Column g{in.g, first, in.samples, sample};
  const Column c{in.c, first, in.samples, sample};
  const Column x{in.x, 0, in.samples, sample};
  double2 sum{};
  for (int done = 0; done < count; done += Loads) {
    const std::int32_t* columns = in.columns + first + done;
    double2 values[Loads];
    double factors[Loads];
    for (int i = 0; i < Loads; ++i) {
      values[i] = done + i < count ? double2{__ldcs(g.row(done + i)), __ldcs(c.row(done + i))} : double2{};
    }
    for (int i = 0; i < Loads; ++i) factors[i] = done + i < count ? __ldg(x.row(__ldg(columns + i))) : 0;
    for (int i = 0; i < Loads; ++i)
      sum = {fma(values[i].x, factors[i], sum.x), fma(values[i].y, factors[i], sum.y)};
  }
  return sum;
}

__device__ double2 add_up(const double2* terms, std::uint32_t count, std::uint32_t stride) {
  double2 sum{};
#pragma unroll 8
  for (std::uint32_t i = 0; i < count; ++i) {
    const double2 term = terms[std::size_t{i} * stride];
    sum = {sum.x + term.x, sum.y + term.y};
  }
  return sum;
}

/// A block owns 32 samples of a piece, and deals its entries to the warps.
__global__ void __launch_bounds__(Tuning::threads, 2) piece_kernel(SparseProducts in) {
  __shared__ double2 shares[warps][warp_size];
  const auto [first, count] = in.pieces[blockIdx.x];
  const std::uint32_t sample = blockIdx.y * warp_size + threadIdx.x;
  if (sample < in.samples) {
    const int share = cuda::ceil_div(count, static_cast<int>(warps));
    const int skipped = share * static_cast<int>(threadIdx.y);
    shares[threadIdx.y][threadIdx.x] =
        sum_entries<8>(in, first + skipped, min(share, count - skipped), sample);
  }
  __syncthreads();
  if (sample < in.samples && threadIdx.y == 0) {
    in.piece_sums[std::size_t{blockIdx.x} * in.samples + sample] =
        add_up(&shares[0][threadIdx.x], warps, warp_size);
  }
}

/// sum += A B over a warp. Lane 4 r + k gives A[r][k] and B[k][r], and holds sum[r][2 k] and sum[r][2 k + 1].
__device__ void multiply_add(double a, double b, double2& sum) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sum.x), "+d"(sum.y)
               : "d"(a), "d"(b));
#else
  const std::uint32_t column = threadIdx.x % tile_samples * 2;
  for (std::uint32_t k = 0; k < tile_samples; ++k) {
    const double left = __shfl_sync(~0U, a, k, tile_samples);
    sum.x = fma(left, __shfl_sync(~0U, b, column * tile_samples + k), sum.x);
    sum.y = fma(left, __shfl_sync(~0U, b, (column + 1) * tile_samples + k), sum.y);
  }
#endif
}

/// A block's (G x, C x), as [row][sample].
struct RowProducts {
  double2* sums;
  std::uint32_t stride;
  std::uint32_t samples;
  std::uint32_t first_row;
  std::uint32_t rows;
};

/// One warp's tile of y = m (G x) + w m (C x). Lanes beyond the last row or harmonic repeat it, and write
/// nothing.
__device__ void mix_tile(const RowProducts& products, const Mixing& out, std::uint32_t first_row,
                         std::uint32_t first_harmonic) {
  constexpr std::uint32_t steps = 8;  // Whose operands are loaded together.
  const std::uint32_t r = threadIdx.x % warp_size / tile_samples;
  const std::uint32_t k = threadIdx.x % tile_samples;
  const std::uint32_t row = first_row + r;
  const std::uint32_t harmonic = first_harmonic + k;
  const double2* left = products.sums + min(row, products.rows - 1) * products.stride;
  const double* right =
      &out.m[std::size_t{min(first_harmonic + r / 2, out.harmonics - 1)} * products.samples].x + r % 2;
  const double2 w = __ldg(out.w + min(harmonic, out.harmonics - 1));

  double2 from_g{};
  double2 from_c{};
  for (std::uint32_t first = 0; first < products.samples; first += steps * tile_samples) {
    double m[steps];
    for (std::uint32_t i = 0, j = first + k; i < steps; ++i, j += tile_samples) {
      m[i] = j < products.samples ? __ldg(right + 2 * j) : 0;
    }
    for (std::uint32_t i = 0, j = first + k; i < steps; ++i, j += tile_samples) {
      const double2 sums = j < products.samples ? left[j] : double2{};
      multiply_add(sums.x, m[i], from_g);
      multiply_add(sums.y, m[i], from_c);
    }
  }
  if (row >= products.rows || harmonic >= out.harmonics) return;
  double2& y = out.y[std::size_t{products.first_row + row} * out.y_stride + harmonic];
  const double2 old = out.add ? y : double2{};
  y = {old.x + (from_g.x + w.x * from_c.x - w.y * from_c.y),
       old.y + (from_g.y + w.x * from_c.y + w.y * from_c.x)};
}

/// Asks for the start of a row's values before its columns are known: a cache line for each of its threads.
__device__ void prefetch(const SparseProducts& in, std::uint32_t first, int count, std::uint32_t sample) {
  const std::uint32_t ahead = sample * (128 / sizeof(double));
  if (count <= 0 || ahead >= count * in.samples) return;
  const std::size_t at = std::size_t{first} * in.samples + ahead;
  asm volatile("prefetch.global.L2 [%0]; prefetch.global.L2 [%1];" ::"l"(in.g + at), "l"(in.c + at));
}

template <std::uint32_t Loads, int Blocks>
__global__ void __launch_bounds__(Tuning::threads, Blocks)
    row_kernel(SparseProducts in, Mixing out, std::uint32_t block_rows, std::uint32_t stride, int pf) {
  extern __shared__ double2 sums[];
  const std::uint32_t first_row = out.first_row + blockIdx.x * block_rows;
  const RowProducts products{sums, stride, in.samples, first_row, min(block_rows, out.end_row - first_row)};
  for (std::uint32_t i = threadIdx.x; i < products.rows * in.samples; i += Tuning::threads) {
    const std::uint32_t row = i / in.samples;
    const std::uint32_t sample = i % in.samples;
    const auto [first, count] = in.rows[first_row + row];
    if (pf) prefetch(in, first, count, sample);
    sums[row * stride + sample] =
        count >= 0 ? sum_entries<Loads>(in, first, count, sample)
                   : add_up(in.piece_sums + std::size_t{in.samples} * first + sample, -count, in.samples);
  }
  __syncthreads();
  const std::uint32_t across = cuda::ceil_div(out.harmonics, tile_harmonics);
  const std::uint32_t tiles = cuda::ceil_div(products.rows, tile_rows) * across;
  for (std::uint32_t tile = threadIdx.x / warp_size; tile < tiles; tile += warps) {
    mix_tile(products, out, tile / across * tile_rows, tile % across * tile_harmonics);
  }
}

}  // namespace

std::size_t max_harmonic_samples(const Device& device) {
  return device.shared_bytes_per_block / sizeof(double2);
}

void sum_pieces(const Queue& queue, const SparseProducts& products, std::uint32_t pieces) {
  launch(piece_kernel,
         {.blocks = {pieces, cuda::ceil_div(products.samples, warp_size)}, .threads = {warp_size, warps}},
         queue, products);
}

void mix_rows(const Queue& queue, const SparseProducts& products, const Mixing& mixing) {
  // An odd number of tiles' samples, so that the two rows that a quarter warp reads lie in different banks.
  const std::uint32_t stride = (cuda::ceil_div(products.samples, tile_samples) | 1U) * tile_samples;
  const auto shared_bytes = [&](std::uint32_t rows) {
    return ((rows - 1) * stride + products.samples) * sizeof(double2);
  };
  const std::uint32_t rows = mixing.end_row - mixing.first_row;
  const auto enough_blocks = static_cast<std::uint32_t>(tune("FILL", 2) * queue.device.multiprocessors);
  std::uint32_t block_rows =
      std::max<std::uint32_t>(tune("ITEMS", Tuning::threads) / std::max(products.samples, 1U) / tile_rows,
                              1U) *
      tile_rows;
  while (block_rows > 1 &&
         (shared_bytes(block_rows) > Tuning::shared_bytes ||
          (rows / block_rows < enough_blocks && block_rows * products.samples > Tuning::threads))) {
    block_rows /= 2;
  }
  const int v = tune("HB", 0);
  launch(v == 0   ? row_kernel<8, 4>
         : v == 1 ? row_kernel<8, 2>
         : v == 2 ? row_kernel<4, 6>
                  : row_kernel<4, 8>,
         {.blocks = cuda::ceil_div(rows, block_rows),
          .threads = Tuning::threads,
          .shared_bytes = shared_bytes(block_rows)},
         queue, products, mixing, block_rows, stride, tune("PF", 1));
}

}  // namespace isoctx::detail
