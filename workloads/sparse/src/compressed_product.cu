// The product with entries that are sorted by target.
//
// A team owns one line of the output. It sums that line's entries in their stored order, so the result is
// the same in every run, and writes it once, so an empty line needs no clearing beforehand.

#include <cuda/cmath>

#include "launch.cuh"
#include "product.cuh"
#include "tune.hpp"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 128;
};

template <class Pack, int Gathers>
__device__ Pack sum_line(const std::int32_t* sources, const float2* values, int count, const Factors& factor,
                         Column<const Pack> input) {
  Pack sum{};
  for (; count > 0; count -= Gathers, sources += Gathers, values += Gathers) {
    std::int32_t source[Gathers];
    float2 value[Gathers];
    Pack gathered[Gathers];
    for (int i = 0; i < Gathers; ++i) {
      source[i] = i < count ? __ldg(sources + i) : source[0];
      value[i] = i < count ? __ldg(values + i) : float2{};
    }
    for (int i = 0; i < Gathers; ++i) gathered[i] = __ldg(input.row(source[i]));
    for (int i = 0; i < Gathers; ++i) sum = multiply_add(factor(source[i], value[i]), gathered[i], sum);
  }
  return sum;
}

/// Teams are the rows of the block.
template <class Pack, int Gathers>
__global__ void __launch_bounds__(Tuning::threads, Gathers == 8   ? 7
                                                   : Gathers == 4 ? 10
                                                                  : 16)
    compressed_product(CompressedArrays matrix, std::uint32_t first_frame, DenseOperands dense,
                       std::uint32_t packs) {
  const std::uint32_t target = blockIdx.x * blockDim.y + threadIdx.y;
  if (target >= dense.targets) return;
  const std::uint32_t frame = first_frame + blockIdx.y;
  const std::uint32_t line = frame * dense.targets + target;
  const std::uint32_t first = __ldg(matrix.offsets + line);
  const auto count = static_cast<int>(__ldg(matrix.offsets + line + 1) - first);
  for (std::uint32_t pack = threadIdx.x; pack < packs; pack += blockDim.x) {
    reinterpret_cast<Pack*>(dense.output)[std::size_t{line} * packs + pack] = sum_line<Pack, Gathers>(
        matrix.sources + first, matrix.values + first, count, {dense, frame},
        {reinterpret_cast<const Pack*>(dense.input), frame * dense.sources, packs, pack});
  }
}

}  // namespace

void store_compressed_product(const Queue& queue, const CompressedArrays& matrix, std::uint32_t frames,
                              const DenseOperands& dense) {
  constexpr std::uint32_t frames_per_launch = 65535;  // The limit of gridDim.y.
  with_widest_pack(dense, Tuning::threads, [&]<class Pack>(Pack, Teams teams) {
    const int v = tune("CSR", 4);
    for (std::uint32_t first = 0; first < frames; first += frames_per_launch) {
      launch(v == 4   ? compressed_product<Pack, 4>
             : v == 2 ? compressed_product<Pack, 2>
                      : compressed_product<Pack, 8>,
             {.blocks = {cuda::ceil_div(dense.targets, teams.count),
                         std::min(frames - first, frames_per_launch)},
              .threads = {teams.size, teams.count}},
             queue, matrix, first, dense, teams.packs);
    }
  });
}

}  // namespace isoctx::detail
