// One pass of the centred FFT, for any length, on data whose coils are interleaved.
//
// A block takes its lines through stages of large radix. The first reads device memory and the last writes
// it, so each number crosses the memory bus once. A factor that has no butterfly comes last, where it needs
// no twiddles, and gets plain sums.

#include "fft_lines.cuh"
#include "fft_stages.cuh"

namespace isoctx::detail {
namespace {

constexpr int loads_in_flight = 8;

/// The first stage. Small butterflies load together.
template <int Radix>
__device__ __forceinline__ void enter(const Line& line, const SharedLine& shared, const FftStage& stage) {
  constexpr int batch = Radix < loads_in_flight ? loads_in_flight / Radix : 1;
  for (std::uint32_t first = shared.thread; first < stage.span; first += batch * shared.threads) {
    const auto number = [&](int b) { return first + b * shared.threads; };
    float2 loaded[batch * Radix];
    line.load(loaded, [&](int i) { return min(number(i / Radix), stage.span - 1) + i % Radix * stage.span; });
    for (int b = 0; b < batch; ++b) {
      float2 x[Radix];
      for (int i = 0; i < Radix; ++i) x[i] = loaded[b * Radix + i];
      if (number(b) < stage.span) shared.split(stage, {number(b), number(b)}, x);
    }
  }
}

/// Where the inputs lie of the last butterfly that gives the output at `position`.
__device__ std::uint32_t slot_of(const FftPlan& plan, std::uint32_t position) {
  std::uint32_t slot = 0;
#pragma unroll 1
  for (std::uint32_t i = 0; i + 1 < plan.stage_count; ++i) {
    const auto [higher, digit] = plan.stages[i].radix.divide(position);
    slot += digit * plan.stages[i].span;
    position = higher;
  }
  return slot;
}

template <int Radix>
__device__ __forceinline__ void leave(const Line& line, const SharedLine& shared, const FftPlan& plan) {
  const FftStage& stage = plan.last();
  for (std::uint32_t j = shared.thread; j < stage.pieces; j += shared.threads) {
    float2 x[Radix];
    shared.read(stage, slot_of(plan, j), x);
    dft(x);
    line.store(x, [&](int i) { return j + i * stage.pieces; }, [](int) { return true; });
  }
}

/// The roots for a thread's pairs of outputs, for one pair of inputs after the other.
struct TabledRoots {
  static constexpr int pairs = tabled_pairs;

  __device__ TabledRoots(const SharedLine& shared, const FftPlan& plan, std::uint32_t lowest)
      : row{shared.roots - plan.memory.roots + lowest}, pitch{plan.last().sharers(pairs) * pairs} {}

  __device__ static void fill(float2* table, const float2* roots, const FftStage& stage) {
    const std::uint32_t pitch = stage.sharers(pairs) * pairs;
    for (std::uint32_t i = threadIdx.y; i < stage.radix / 2; i += blockDim.y) {
      for (std::uint32_t k = threadIdx.x; k < pitch; k += blockDim.x)
        table[i * pitch + k] = roots[stage.radix.divide((i + 1) * k).remainder * stage.pieces];
    }
  }

  __device__ void next(float2 (&roots)[pairs]) {
    for (int q = 0; q < pairs; q += 2) {
      const float4 two = reinterpret_cast<const float4*>(row)[q / 2];
      roots[q] = {two.x, two.y};
      roots[q + 1] = {two.z, two.w};
    }
    row += pitch;
  }

  const float2* row;
  std::uint32_t pitch;
};

/// The same from the roots of the whole length.
struct SteppedRoots {
  static constexpr int pairs = untabled_pairs;

  __device__ SteppedRoots(const SharedLine& shared, const FftPlan& plan, std::uint32_t lowest)
      : all{shared.roots}, length{plan.length} {
    for (int q = 0; q < pairs; ++q) steps[q] = (lowest + q) * plan.last().pieces;
  }

  __device__ void next(float2 (&roots)[pairs]) {
    for (int q = 0; q < pairs; ++q) roots[q] = all[at[q] = wrapped(at[q] + steps[q], length)];
  }

  const float2* all;
  std::uint32_t length;
  std::uint32_t steps[pairs];
  std::uint32_t at[pairs]{};
};

/// The last stage for any odd radix, whose outputs are formed in pairs as odd_dft does.
template <class Roots>
__device__ __forceinline__ void leave_by_sums(const Line& line, const SharedLine& shared,
                                              const FftPlan& plan) {
  constexpr int pairs = Roots::pairs;
  const FftStage& stage = plan.last();
  const std::uint32_t radix = stage.radix;
  for (std::uint32_t job = shared.thread; job < stage.pieces * stage.sharers(pairs); job += shared.threads) {
    const auto [sharer, j] = stage.butterflies.divide(job);
    const std::uint32_t lowest = sharer * pairs;
    const float2* inputs = shared.values + slot_of(plan, j) * shared.pitch;
    Roots roots{shared, plan, lowest};
    float2 cosines[pairs];
    float2 sines[pairs]{};
    for (float2& sum : cosines) sum = inputs[0];
#pragma unroll(tabled_pairs * 2 / pairs)
    for (std::uint32_t i = 1; i <= radix / 2; ++i) {
      const float2 low = inputs[i * shared.pitch];
      const float2 high = inputs[(radix - i) * shared.pitch];
      float2 factors[pairs];
      roots.next(factors);
      for (int q = 0; q < pairs; ++q) {
        cosines[q] = cosines[q] + factors[q].x * (low + high);
        sines[q] = sines[q] + factors[q].y * (low - high);
      }
    }
    float2 x[2 * pairs];
    for (int q = 0; q < pairs; ++q) {
      x[2 * q] = cosines[q] - rotated<1, 4>(sines[q]);
      x[2 * q + 1] = cosines[q] + rotated<1, 4>(sines[q]);
    }
    const auto pair = [&](int i) { return lowest + i / 2; };
    line.store(
        x, [&, j = j](int i) { return j + (i % 2 == 0 ? pair(i) : radix - pair(i)) * stage.pieces; },
        [&](int i) { return pair(i) <= radix / 2 && (i != 1 || lowest != 0); });
  }
}

__global__ void __launch_bounds__(most_fft_threads, resident_fft_threads / most_fft_threads)
    direct_pass(const __grid_constant__ FftPass pass, const __grid_constant__ FftPlan plan) {
  extern __shared__ __align__(16) float2 table[];
  const SharedLine shared = SharedLine::own(plan, table);
  tabulate(table + plan.memory.roots, plan.length,
           [&](std::uint32_t k) { return turned_by(k, plan.length); });
  __syncthreads();
  const bool tabled = plan.memory.roots != 0;
  if (tabled) TabledRoots::fill(table, shared.roots, plan.last());

  for_each_line(pass, plan, table, [&](const Line& line, bool exists) __attribute__((always_inline)) {
    const FftStage& first = plan.stages[0];
    if (exists) with_radix(DirectRadices{}, first, [&](auto radix) { enter<radix>(line, shared, first); });
    __syncthreads();
    for (std::uint32_t i = 1; i + 1 < plan.stage_count; ++i) {
      if (exists) shared.split_all(DirectRadices{}, plan.stages[i]);
      __syncthreads();
    }
    if (!exists ||
        with_radix(DirectRadices{}, plan.last(), [&](auto radix) { leave<radix>(line, shared, plan); }))
      return;
    tabled ? leave_by_sums<TabledRoots>(line, shared, plan) : leave_by_sums<SteppedRoots>(line, shared, plan);
  });
}

}  // namespace

void transform_directly(const Queue& queue, const FftPass& pass, const FftPlan& plan) {
  launch(direct_pass, grid_of(plan), queue, pass, plan);
}

}  // namespace isoctx::detail
