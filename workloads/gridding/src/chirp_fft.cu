// A pass of the FFT by Bluestein's method, for lengths with a large prime factor.
//
// With the chirp w_k = exp(-i pi k^2 / n), a transform is w times the convolution of w x with conj(w). A
// block gets that from two transforms of a convenient length of 2 n - 1 or more, in shared memory. It stays
// for many lines, since it first has to transform conj(w).

#include <algorithm>
#include <bit>
#include <cuda/std/utility>

#include "ceil_div.hpp"
#include "fft_stages.cuh"
#include "launch.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 512;
  static constexpr std::uint32_t blocks = 2;              // On a multiprocessor.
  static constexpr std::size_t shared_bytes = 112 << 10;  // Beyond this a block takes fewer lines.
};

/// A block's lines at the convenient length, in two buffers between which the stages alternate.
struct PaddedLines {
  const FftPlan& plan;
  const float2* roots;
  std::uint32_t length;
  float2* values;  ///< This thread's column of each.
  float2* spare;

  /// Calls `visit(position, value)` along this thread's line, and waits for the block.
  __device__ void each(const auto& visit) const {
    for (std::uint32_t at = threadIdx.y; at < length; at += blockDim.y) visit(at, values[at * blockDim.x]);
    __syncthreads();
  }

  __device__ void transform() {
    for (std::uint32_t i = 0, done = 1; i < plan.stages; done *= plan.radices[i++]) {
      Stage{nullptr, roots, values, spare, length, done, false, false}.run(plan.radices[i], Radices{});
      cuda::std::swap(values, spare);
      __syncthreads();
    }
  }
};

__global__ void __launch_bounds__(Tuning::threads, Tuning::blocks)
    chirp_pass(const __grid_constant__ FftPass pass, const __grid_constant__ FftPlan plan,
               std::uint32_t padded) {
  extern __shared__ float2 roots[];
  const std::uint32_t n = pass.length;
  float2* filter = roots + padded;
  float2* chirp = filter + padded;
  float2* buffers = chirp + n + threadIdx.x;
  PaddedLines lines{plan, roots, padded, buffers, buffers + padded * blockDim.x};
  for_each_in_block(padded, [&](std::uint32_t k) { roots[k] = turned_by(k, padded); });
  for_each_in_block(n, [&](std::uint32_t k) { chirp[k] = turned_by(k * k % (2 * n), 2 * n); });
  __syncthreads();

  lines.each([&](std::uint32_t at, float2& value) {
    const std::uint32_t distance = min(at, padded - at);
    value = distance < n ? 1.0F / static_cast<float>(padded) * conj(chirp[distance]) : float2{};
  });
  lines.transform();
  lines.each([&](std::uint32_t at, float2 value) {
    if (threadIdx.x == 0) filter[at] = value;
  });

  for (std::size_t job = blockIdx.x; job < pass.outer * plan.tiles; job += gridDim.x) {
    const auto outer = static_cast<std::uint32_t>(job / plan.tiles);
    for (std::uint32_t first = job % plan.tiles * blockDim.x; first < pass.inner;
         first += plan.tiles * blockDim.x) {
      const Line line{pass, outer, first + threadIdx.x};
      const std::uint32_t used = first + threadIdx.x < pass.inner ? n : 0;
      lines.each([&](std::uint32_t at, float2& value) {
        float2 x[1]{};
        if (at < used) line.load(at, 0, x);
        value = at < used ? x[0] * chirp[at] : float2{};
      });
      lines.transform();
      lines.each([&](std::uint32_t at, float2& value) { value = conj(value * filter[at]); });
      lines.transform();
      lines.each([&](std::uint32_t at, float2 value) {
        if (at >= used) return;
        float2 x[]{conj(value) * chirp[at]};
        line.store(at, 0, x, lines.spare);
      });
      if (pass.coil_step == CoilStep::combine) {
        combine(lines.spare - threadIdx.x, n, min(blockDim.x, pass.inner - first), first != 0,
                pass.output + std::size_t{outer} * n);
        __syncthreads();
      }
    }
  }
}

/// The length that takes the fewest trips through shared memory, with butterflies alone.
std::uint32_t convenient_length(std::uint32_t least) {
  const auto cost = [](std::uint32_t length) {
    constexpr std::uint32_t other_trips = 2;
    const FftPlan plan{length, Radices{}};
    return plan.summed_terms == 0 ? length * (plan.stages + other_trips) : ~0U;
  };
  const std::uint32_t step = ceil_div(std::bit_ceil(least), 32);
  std::uint32_t best = std::bit_ceil(least);
  for (std::uint32_t length = best - step; length >= least; length -= step) {
    if (cost(length) < cost(best)) best = length;
  }
  return best;
}

}  // namespace

bool transform_by_chirp(const Queue& queue, const FftPass& pass) {
  const std::uint32_t padded = convenient_length(2 * pass.length - 1);
  const auto shared_bytes = [&](std::uint32_t lines) {
    return (2 * (1 + lines) * padded + pass.length) * sizeof(float2);
  };
  const std::size_t most = queue.device.shared_bytes_per_block;
  const std::uint32_t lines = lines_of_a_block(pass, std::min(Tuning::shared_bytes, most), shared_bytes);
  if (shared_bytes(lines) > most) return false;

  FftPlan plan{padded, Radices{}};
  plan.tiles = pass.coil_step == CoilStep::combine ? 1 : ceil_div(pass.inner, lines);
  const std::uint32_t depth = std::min(plan.jobs(padded), Tuning::threads / lines);
  const std::size_t resident =
      std::min<std::size_t>(most / shared_bytes(lines), Tuning::blocks * Tuning::threads / (lines * depth));
  launch(chirp_pass,
         {.blocks = static_cast<unsigned>(
              std::min(pass.outer * plan.tiles, resident * queue.device.multiprocessors)),
          .threads = {lines, depth},
          .shared_bytes = shared_bytes(lines)},
         queue, pass, plan, padded);
  return true;
}

}  // namespace isoctx::detail
