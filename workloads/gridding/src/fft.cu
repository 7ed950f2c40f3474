// One pass of the centred FFT, for any length, on data whose coils are interleaved.
//
// A block takes its lines through Stockham stages of large radix. The first stage reads device memory and the
// last writes it, so each number crosses the memory bus once, and centring, scaling and coil maps are folded
// into those two accesses.

#include <algorithm>

#include "ceil_div.hpp"
#include "fft_stages.cuh"
#include "launch.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 256;          // At most.
  static constexpr std::uint32_t blocks = 4;             // On a multiprocessor.
  static constexpr std::size_t shared_bytes = 72 << 10;  // Beyond this a block takes fewer lines.
  static constexpr std::uint32_t summed_terms = 100;     // Beyond this a chirp is faster.
};

__global__ void __launch_bounds__(Tuning::threads, Tuning::blocks)
    fft_pass(const __grid_constant__ FftPass pass, const __grid_constant__ FftPlan plan) {
  extern __shared__ float2 roots[];  // Then the one or two buffers between which the stages alternate.
  for_each_in_block(pass.length, [&](std::uint32_t k) { roots[k] = turned_by(k, pass.length); });
  const auto buffer = [&](std::uint32_t stage) { return roots + pass.length * (1 + stage % 2 * blockDim.x); };

  const std::uint32_t outer = blockIdx.x / plan.tiles;
  for (std::uint32_t first = blockIdx.x % plan.tiles * blockDim.x; first < pass.inner;
       first += plan.tiles * blockDim.x) {
    const Line line{pass, outer, first + threadIdx.x};
    for (std::uint32_t i = 0, done = 1; i < plan.stages; done *= plan.radices[i++]) {
      const Stage stage{&line, roots,  buffer(i + 1) + threadIdx.x, buffer(i) + threadIdx.x, pass.length,
                        done,  i == 0, i + 1 == plan.stages};
      if (first + threadIdx.x < pass.inner) stage.run(plan.radices[i], Radices{});
      __syncthreads();
    }
    if (pass.coil_step == CoilStep::combine) {
      combine(buffer(plan.stages - 1), pass.length, min(blockDim.x, pass.inner - first), first != 0,
              pass.output + std::size_t{outer} * pass.length);
      __syncthreads();
    }
  }
}

}  // namespace

std::size_t max_fft_length(const Device& device) {
  return device.shared_bytes_per_block / (3 * sizeof(float2));
}

void transform(const Queue& queue, const FftPass& pass) {
  FftPlan plan{pass.length, Radices{}};
  if (plan.summed_terms > Tuning::summed_terms && transform_by_chirp(queue, pass)) return;
  const bool combines = pass.coil_step == CoilStep::combine;
  const std::size_t buffers = std::clamp(plan.stages - (combines ? 0 : 1), 1U, 2U);
  const auto shared_bytes = [&](std::uint32_t lines) {
    return (1 + buffers * lines) * pass.length * sizeof(float2);
  };

  const std::uint32_t lines = lines_of_a_block(
      pass, std::min(Tuning::shared_bytes, queue.device.shared_bytes_per_block), shared_bytes);
  plan.tiles = combines ? 1 : ceil_div(pass.inner, lines);
  launch(fft_pass,
         {.blocks = static_cast<unsigned>(pass.outer * plan.tiles),
          .threads = {lines, std::min(plan.jobs(pass.length), Tuning::threads / lines)},
          .shared_bytes = shared_bytes(lines)},
         queue, pass, plan);
}

}  // namespace isoctx::detail
