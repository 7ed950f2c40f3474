// A pass of the FFT by Bluestein's method, for lengths with a large prime factor.
//
// With the chirp w_k = exp(-i pi k^2 / n), a transform is w times the convolution of w x with conj(w). A
// block gets that from two transforms of a convenient length of 2 n - 1 or more, in shared memory. The second
// runs the stages of the first backwards, so nothing is reordered, and the two meet in registers.

#include "fft_lines.cuh"
#include "fft_stages.cuh"

namespace isoctx::detail {
namespace {

using Place = SharedLine::Place;

struct Convolution {
  const SharedLine& shared;
  const float2* chirp;
  const float2* filter;  ///< The transform of conj(w), in the order of the slots.
  std::uint32_t n;

  /// The first stage. The upper half of the line is padding.
  template <int Radix>
  __device__ __forceinline__ void enter(const Line& line, const FftStage& stage) const {
    for (std::uint32_t j = shared.thread; j < stage.span; j += shared.threads) {
      const auto position = [&](int i) { return j + i * stage.span; };
      float2 given[(Radix + 1) / 2];
      line.load(given, [&](int i) { return min(position(i), n - 1); });
      float2 x[Radix]{};
      for (int i = 0; 2 * i < Radix; ++i) {
        if (position(i) < n) x[i] = given[i] * chirp[position(i)];
      }
      shared.split(stage, {j, j}, x);
    }
  }

  /// The last stage, both ways.
  template <int Radix>
  __device__ __forceinline__ void turn(const FftStage& stage) const {
    for (std::uint32_t slot = shared.thread * Radix; slot < stage.pieces * Radix;
         slot += shared.threads * Radix) {
      float2 x[Radix];
      shared.read(stage, slot, x);
      dft(x);
      for (int i = 0; i < Radix; ++i) x[i] = conj(x[i] * filter[slot + i]);
      dft(x);
      shared.write(stage, slot, x);
    }
  }

  /// A stage backwards. The first one writes the line.
  template <int Radix>
  __device__ __forceinline__ void merge(const Line& line, const FftStage& stage) const {
    shared.for_each_butterfly(stage, [&](Place place) {
      float2 x[Radix];
      shared.read(stage, place.slot, x);
      shared.twiddle(stage, place.offset, x);
      dft(x);
      if (stage.pieces != 1) return shared.write(stage, place.slot, x);
      const auto position = [&](int i) { return place.slot + i * stage.span; };
      float2 results[(Radix + 1) / 2];
      for (int i = 0; 2 * i < Radix; ++i) results[i] = conj(x[i]) * chirp[min(position(i), n - 1)];
      line.store(results, position, [&](int i) { return position(i) < n; });
    });
  }
};

__global__ void __launch_bounds__(most_fft_threads, resident_fft_threads / most_fft_threads)
    chirp_pass(const __grid_constant__ FftPass pass, const __grid_constant__ FftPlan plan) {
  extern __shared__ float2 filter[];
  const std::uint32_t n = pass.length;
  float2* chirp = filter + plan.length;
  const SharedLine shared = SharedLine::own(plan, filter);
  tabulate(filter + plan.memory.roots, plan.length,
           [&](std::uint32_t k) { return turned_by(k, plan.length); });
  tabulate(chirp, n, [&](std::uint32_t k) { return turned_by(k * k % (2 * n), 2 * n); });
  __syncthreads();
  tabulate(filter, plan.length, [&](std::uint32_t at) {
    const std::uint32_t distance = min(at, plan.length - at);
    return distance < n ? 1.0F / static_cast<float>(plan.length) * conj(chirp[distance]) : float2{};
  });
  const SharedLine common{shared.roots, filter, 1, place_in_block(), blockDim.x * blockDim.y};
  for (std::uint32_t i = 0; i < plan.stage_count; ++i) {
    __syncthreads();
    common.split_all(ChirpRadices{}, plan.stages[i]);
  }

  const Convolution convolution{shared, chirp, filter, n};
  for_each_line(pass, plan, filter, [&](const Line& line, bool exists) __attribute__((always_inline)) {
    const auto run = [&](const FftStage& stage, const auto& body) {
      if (exists) with_radix(ChirpRadices{}, stage, body);
    };
    run(plan.stages[0], [&](auto radix) { convolution.enter<radix>(line, plan.stages[0]); });
    __syncthreads();
    for (std::uint32_t i = 1; i + 1 < plan.stage_count; ++i) {
      if (exists) shared.split_all(ChirpRadices{}, plan.stages[i]);
      __syncthreads();
    }
    run(plan.last(), [&](auto radix) { convolution.turn<radix>(plan.last()); });
    for (std::uint32_t i = plan.stage_count - 1; i-- > 0;) {
      __syncthreads();
      run(plan.stages[i], [&](auto radix) { convolution.merge<radix>(line, plan.stages[i]); });
    }
  });
}

}  // namespace

void transform_by_chirp(const Queue& queue, const FftPass& pass, const FftPlan& plan) {
  launch(chirp_pass, grid_of(plan), queue, pass, plan);
}

}  // namespace isoctx::detail
