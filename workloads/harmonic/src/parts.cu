// The parts of the harmonic operator that pass their results on through device memory.
//
// A row too long for one thread is cut into pieces, each of which a block sums. If there are too many
// coefficients to mix in the same kernel, a thread stores the products of one sample of one row for a GEMM.

#include <algorithm>

#include "ceil_div.hpp"
#include "complex.cuh"
#include "launch.cuh"
#include "row_sums.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 256;
  static constexpr std::uint32_t piece_samples = 16;  // Of a block.
  static constexpr std::uint32_t piece_shares = 16;
};

/// A block owns some samples of a piece, one for each threadIdx.x, and deals its entries to the threadIdx.y.
__global__ void __launch_bounds__(Tuning::threads, 3) piece_kernel(SparseProducts in) {
  __shared__ double2 shares[Tuning::piece_shares][Tuning::piece_samples];
  const auto [first, count] = in.pieces[blockIdx.x];
  const std::uint32_t sample = blockIdx.y * blockDim.x + threadIdx.x;
  if (sample < in.samples) {
    const int share = ceil_div(count, Tuning::piece_shares);
    const int skipped = share * static_cast<int>(threadIdx.y);
    shares[threadIdx.y][threadIdx.x] =
        sum_entries<false>(in, first + skipped, min(share, count - skipped), sample)[0];
  }
  __syncthreads();
  if (sample < in.samples && threadIdx.y == 0) {
    in.piece_sums[std::size_t{blockIdx.x} * in.samples + sample] =
        add_up(&shares[0][threadIdx.x], Tuning::piece_shares, Tuning::piece_samples);
  }
}

__device__ std::size_t own_element() { return std::size_t{blockIdx.x} * Tuning::threads + threadIdx.x; }

Grid thread_for_each(std::size_t elements) {
  return {.blocks = static_cast<unsigned>(ceil_div(elements, Tuning::threads)), .threads = Tuning::threads};
}

template <bool Streamed>
__global__ void __launch_bounds__(Tuning::threads, 3)
    product_kernel(SparseProducts in, std::uint32_t first_row, std::span<double2> sums) {
  const std::size_t i = own_element();
  if (i < sums.size()) sums.data()[i] = sum_row<Streamed>(in, first_row + i / in.samples, i % in.samples)[0];
}

__global__ void matrix_kernel(std::span<const double2> m, const double2* w, std::size_t samples,
                              double2* matrix) {
  const std::size_t i = own_element();
  if (i >= m.size()) return;
  const std::size_t harmonics = m.size() / samples;
  const std::size_t harmonic = i / samples;
  double2* pair = matrix + 2 * (i % samples) * harmonics + harmonic;
  const double2 a = m.data()[i];
  pair[0] = a;
  pair[harmonics] = a * w[harmonic];
}

}  // namespace

void sum_pieces(const Queue& queue, const SparseProducts& products, std::uint32_t pieces) {
  const std::uint32_t samples = std::min(products.samples, Tuning::piece_samples);
  launch(
      piece_kernel,
      {.blocks = {pieces, ceil_div(products.samples, samples)}, .threads = {samples, Tuning::piece_shares}},
      queue, products);
}

void sum_rows(const Queue& queue, const SparseProducts& products, std::uint32_t first_row,
              std::span<double2> sums) {
  launch(products.streamed ? product_kernel<true> : product_kernel<false>, thread_for_each(sums.size()),
         queue, products, first_row, sums);
}

void write_mixing_matrix(const Queue& queue, std::span<const double2> m, std::span<const double2> w,
                         double2* matrix) {
  launch(matrix_kernel, thread_for_each(m.size()), queue, m, w.data(), m.size() / w.size(), matrix);
}

}  // namespace isoctx::detail
