// The product with unsorted entries, in one pass over them and with no conversion.
//
// A block owns a chunk of consecutive entries, which it stages in shared memory. Each team walks an equal
// stretch of the chunk, sums in registers for as long as the target stays the same, and then adds the sum to
// the output with one vector atomic. If targets change too often, the block first brings equal ones
// together. Neighbouring samples of a trajectory touch mostly the same cells, so that spares the adjoint
// most of its atomics, and makes it the same kernel as the forward product.

#include <algorithm>
#include <cuda/cmath>

#include "launch.cuh"
#include "product.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 256;
  static constexpr std::uint32_t blocks = 4;      // On a multiprocessor.
  static constexpr std::uint32_t per_thread = 4;  // Entries that it stages.
  static constexpr std::uint32_t gathers = 5;  // In flight in a thread. Odd, to spread teams over the banks.
  static constexpr std::uint32_t shortest_run = 4;  // Of one target, on average, that needs no regrouping.
  static constexpr std::uint32_t frames_per_launch = 256;
  // Below both of these a thread stages one entry, for the sake of more blocks.
  static constexpr std::size_t few_entries = 900'000;
  static constexpr std::size_t few_for_a_pack = 150'000;
};

/// Travels as a kernel parameter, which spares a copy.
struct FrameGroup {
  std::size_t first;
  std::size_t offsets[Tuning::frames_per_launch + 1];
};

// Reductions, which unlike atomicAdd on these addresses send no answer back.
__device__ void atomic_add(float2* to, float2 sum) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(to), "f"(sum.x), "f"(sum.y));
#else
  asm volatile("red.global.add.f32 [%0], %1; red.global.add.f32 [%0 + 4], %2;" ::"l"(to), "f"(sum.x),
               "f"(sum.y));
#endif
}

__device__ void atomic_add(float4* to, float4 sum) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(sum.x), "f"(sum.y), "f"(sum.z),
               "f"(sum.w));
#else
  atomic_add(reinterpret_cast<float2*>(to), {sum.x, sum.y});
  atomic_add(reinterpret_cast<float2*>(to) + 1, {sum.z, sum.w});
#endif
}

/// Sets the places of a block's terms so that equal targets are adjacent, by a counting sort on their hash.
/// Targets that share a bucket may interleave, which costs atomics but changes no sum.
template <std::uint32_t PerThread>
__device__ void regroup(const Term (&terms)[PerThread], std::uint32_t (&places)[PerThread]) {
  constexpr std::uint32_t buckets = Tuning::threads * PerThread;
  __shared__ std::uint32_t sizes[buckets];
  __shared__ std::uint32_t taken;
  const auto bucket = [&](std::uint32_t i) -> std::uint32_t& {
    return sizes[__umulhi(static_cast<std::uint32_t>(terms[i].target) * 0x9e3779b9U, buckets)];
  };
  for (std::uint32_t i = 0; i < PerThread; ++i) sizes[places[i]] = 0;
  if (threadIdx.x == 0) taken = 0;
  __syncthreads();
  for (std::uint32_t i = 0; i < PerThread; ++i) places[i] = atomicAdd(&bucket(i), 1);
  __syncthreads();
  // The first term in each bucket claims room for it, and replaces its size with its start.
  std::uint32_t claims[PerThread];
  std::uint32_t total = 0;
  for (std::uint32_t i = 0; i < PerThread; ++i) total += claims[i] = places[i] == 0 ? bucket(i) : 0;
  std::uint32_t start = atomicAdd(&taken, total);
  for (std::uint32_t i = 0; i < PerThread; start += claims[i++]) {
    if (places[i] == 0) bucket(i) = start;
  }
  __syncthreads();
  for (std::uint32_t i = 0; i < PerThread; ++i) places[i] += bucket(i);
}

/// Stages `count` entries from `first` on. The rest of the stage repeats some of them with a factor of 0.
template <std::uint32_t PerThread>
__device__ void stage_terms(const CooArrays& coo, const DenseOperands& dense, std::size_t frame,
                            std::size_t first, std::uint32_t count, Term* stage) {
  const Factors factor{dense, frame};
  Term terms[PerThread];
  std::uint32_t places[PerThread];
  for (std::uint32_t i = 0; i < PerThread; ++i) {
    places[i] = i * Tuning::threads + threadIdx.x;
    const std::size_t entry = first + min(places[i], count - 1);
    terms[i] = {__ldcs(coo.values + entry), __ldcs(coo.columns + entry), __ldcs(coo.rows + entry)};
  }
  for (std::uint32_t i = 0; i < PerThread; ++i) {
    auto [value, column, row] = terms[i];
    if (!admit(coo, row, column)) row = column = 0, value = {};
    const std::int32_t source = dense.adjoint ? row : column;
    terms[i] = {factor(source, places[i] < count ? value : float2{}), source, dense.adjoint ? column : row};
  }
  const bool starts_run = terms[0].target != __shfl_up_sync(~0U, terms[0].target, 1);
  if (__syncthreads_count(starts_run) * Tuning::shortest_run > Tuning::threads) regroup(terms, places);
  for (std::uint32_t i = 0; i < PerThread; ++i) stage[places[i]] = terms[i];
  if (threadIdx.x == 0) {
    for (std::uint32_t i = 0; i < Tuning::gathers; ++i) {
      stage[Tuning::threads * PerThread + i] = {{}, terms[0].source, terms[0].target};
    }
  }
  __syncthreads();
}

template <class Pack>
__device__ void add_runs(const Term* begin, const Term* end, Column<const Pack> input, Column<Pack> output) {
  Pack sum{};
  std::int32_t target = begin->target;
  for (; begin < end; begin += Tuning::gathers) {
    Term terms[Tuning::gathers];
    Pack gathered[Tuning::gathers];
    for (std::uint32_t i = 0; i < Tuning::gathers; ++i) {
      terms[i] = begin[i];
      gathered[i] = __ldg(input.row(terms[i].source));
    }
    for (std::uint32_t i = 0; i < Tuning::gathers; ++i) {
      const bool ends_run = terms[i].target != target;
      if (ends_run) atomic_add(output.row(target), sum);
      sum = multiply_add(terms[i].factor, gathered[i], ends_run ? Pack{} : sum);
      target = terms[i].target;
    }
  }
  atomic_add(output.row(target), sum);
}

template <class Pack, std::uint32_t PerThread>
__global__ void __launch_bounds__(Tuning::threads, Tuning::blocks)
    coo_product(CooArrays coo, DenseOperands dense, Teams teams, std::uint32_t stretch,
                const __grid_constant__ FrameGroup group) {
  constexpr std::uint32_t chunk = Tuning::threads * PerThread;
  __shared__ Term stage[chunk + Tuning::gathers];
  const std::size_t frame = group.first + blockIdx.y;
  const std::size_t first = group.offsets[blockIdx.y] + std::size_t{blockIdx.x} * chunk;
  const std::size_t end = group.offsets[blockIdx.y + 1];
  if (first >= end) return;
  stage_terms<PerThread>(coo, dense, frame, first, min(end - first, std::size_t{chunk}), stage);

  const std::uint32_t team = threadIdx.x / teams.size;
  if (team * stretch >= chunk) return;
  for (std::uint32_t pack = threadIdx.x % teams.size; pack < teams.packs; pack += teams.size) {
    add_runs<Pack>(stage + team * stretch, stage + min((team + 1) * stretch, chunk),
                   {reinterpret_cast<const Pack*>(dense.input), frame * dense.sources, teams.packs, pack},
                   {reinterpret_cast<Pack*>(dense.output), frame * dense.targets, teams.packs, pack});
  }
}

}  // namespace

void add_coo_product(const Queue& queue, const CooArrays& coo, std::span<const std::size_t> frame_offsets,
                     const DenseOperands& dense) {
  const std::size_t frames = frame_offsets.size() - 1;
  for (FrameGroup group{}; group.first < frames; group.first += Tuning::frames_per_launch) {
    const auto count =
        static_cast<unsigned>(std::min<std::size_t>(frames - group.first, Tuning::frames_per_launch));
    std::copy_n(frame_offsets.begin() + group.first, count + 1, group.offsets);
    std::size_t longest = 0;
    for (unsigned i = 0; i < count; ++i) longest = std::max(longest, group.offsets[i + 1] - group.offsets[i]);
    if (longest == 0) continue;
    with_widest_pack(dense, Tuning::threads, [&]<class Pack>(Pack, Teams teams) {
      const bool few =
          longest * count < std::min(std::size_t{Tuning::few_entries}, Tuning::few_for_a_pack * teams.packs);
      const std::uint32_t chunk = Tuning::threads * (few ? 1 : Tuning::per_thread);
      const std::uint32_t stretch = cuda::ceil_div(chunk, teams.count * Tuning::gathers) * Tuning::gathers;
      const auto chunks = static_cast<unsigned>(cuda::ceil_div(longest, std::size_t{chunk}));
      launch(few ? coo_product<Pack, 1> : coo_product<Pack, Tuning::per_thread>,
             {.blocks = {chunks, count}, .threads = Tuning::threads}, queue, coo, dense, teams, stretch,
             group);
    });
  }
}

}  // namespace isoctx::detail
