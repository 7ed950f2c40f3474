// The product with unsorted entries, in one pass over them and with no conversion.
//
// A block owns a chunk of consecutive entries, which it stages in shared memory. Each team walks an equal
// stretch of the chunk, sums in registers for as long as the target stays the same, and then adds the sum to
// the output with one vector atomic. If targets change too often, the block first brings equal ones
// together. Neighbouring samples of a trajectory touch mostly the same cells, so that spares the adjoint
// most of its atomics, and makes it the same kernel as the forward product.

#include <algorithm>
#include <cuda/std/utility>

#include "ceil_div.hpp"
#include "coo_chunks.cuh"
#include "launch.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 256;
  static constexpr std::uint32_t blocks = 4;        // On a multiprocessor.
  static constexpr std::uint32_t per_thread = 4;    // Entries that it stages.
  static constexpr std::uint32_t shortest_run = 4;  // Of one target, on average, that needs no regrouping.
  static constexpr std::uint32_t least_team = 4;    // When blocks share the width.

  // For the sake of more blocks, a thread stages two entries below both of the first two, and one below the
  // third.
  static constexpr std::size_t few_entries = 900'000;
  static constexpr std::size_t few_for_a_pack = 100'000;
  static constexpr std::size_t very_few_entries = 100'000;

  /// In flight in a thread. Odd, to spread teams over the banks.
  static constexpr std::uint32_t gathers(std::size_t pack_bytes, std::uint32_t staged) {
    return pack_bytes == sizeof(float2) && staged == per_thread ? 7 : 5;
  }
};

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

/// Stages a chunk. The rest of the stage has no target.
template <std::uint32_t PerThread, std::uint32_t Gathers>
__device__ void stage_terms(const CooArrays& coo, const DenseOperands& dense, const Chunk& chunk,
                            Term* stage) {
  const auto [frame, first, count] = chunk;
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
    const bool counts = admit(coo, row, column) && places[i] < count;
    if (dense.adjoint) cuda::std::swap(row, column);
    terms[i] = counts ? Term{factor(column, value), column, row} : Term{.target = no_target};
  }
  const bool starts_run = terms[0].target != __shfl_up_sync(~0U, terms[0].target, 1);
  if (__syncthreads_count(starts_run) * Tuning::shortest_run > Tuning::threads) regroup(terms, places);
  for (std::uint32_t i = 0; i < PerThread; ++i) stage[places[i]] = terms[i];
  if (threadIdx.x == 0) {
    for (std::uint32_t i = 0; i < Gathers; ++i) {
      stage[Tuning::threads * PerThread + i] = {.target = no_target};
    }
  }
  __syncthreads();
}

template <std::uint32_t Gathers, class Pack>
__device__ void add_runs(const Term* begin, const Term* end, Column<const Pack> input, Column<Pack> output) {
  Pack sum{};
  std::int32_t target = begin->target;
  for (; begin < end; begin += Gathers) {
    Term terms[Gathers];
    Pack gathered[Gathers];
    for (std::uint32_t i = 0; i < Gathers; ++i) {
      terms[i] = begin[i];
      gathered[i] = __ldg(input.row(terms[i].source));
    }
    for (std::uint32_t i = 0; i < Gathers; ++i) {
      const bool ends_run = terms[i].target != target;
      if (ends_run) add_to(output, target, sum);
      sum = multiply_add(terms[i].factor, gathered[i], ends_run ? Pack{} : sum);
      target = terms[i].target;
    }
  }
  add_to(output, target, sum);
}

template <class Pack, std::uint32_t PerThread>
__global__ void __launch_bounds__(Tuning::threads, Tuning::blocks)
    coo_product(CooArrays coo, DenseOperands dense, Teams teams, std::uint32_t stretch,
                const __grid_constant__ FrameGroup group) {
  constexpr std::uint32_t size = Tuning::threads * PerThread;
  constexpr std::uint32_t gathers = Tuning::gathers(sizeof(Pack), PerThread);
  __shared__ Term stage[size + gathers];
  const Chunk chunk = own_chunk(group, size);
  if (chunk.count == 0) return;
  stage_terms<PerThread, gathers>(coo, dense, chunk, stage);

  const std::uint32_t team = threadIdx.x / teams.size;
  if (team * stretch >= size) return;
  const std::uint32_t first_pack = blockIdx.z * teams.size + threadIdx.x % teams.size;
  for (std::uint32_t pack = first_pack; pack < teams.packs; pack += gridDim.z * teams.size) {
    add_runs<gathers>(stage + team * stretch, stage + min((team + 1) * stretch, size),
                      input_column<Pack>(dense, chunk.frame, teams.packs, pack),
                      output_column<Pack>(dense, chunk.frame, teams.packs, pack));
  }
}

template <class Pack, std::uint32_t PerThread>
void add_chunks(const Queue& queue, const CooArrays& coo, const FrameGroup& group, const DenseOperands& dense,
                Teams teams) {
  constexpr std::uint32_t size = Tuning::threads * PerThread;
  constexpr std::uint32_t gathers = Tuning::gathers(sizeof(Pack), PerThread);
  dim3 blocks = group.chunks(size);
  // Where multiprocessors would idle, blocks share a chunk's width: more and smaller teams have less to walk.
  const std::size_t room = 2 * queue.device.multiprocessors / (std::size_t{blocks.x} * blocks.y);
  const auto slices = std::clamp<std::size_t>(room, 1, ceil_div(teams.size, Tuning::least_team));
  teams.size = ceil_div(teams.size, static_cast<std::uint32_t>(slices));
  teams.count = Tuning::threads / teams.size;
  blocks.z = static_cast<unsigned>(slices);
  const std::uint32_t stretch = ceil_div(size, teams.count * gathers) * gathers;
  launch(coo_product<Pack, PerThread>, {.blocks = blocks, .threads = Tuning::threads}, queue, coo, dense,
         teams, stretch, group);
}

void add_group(const Queue& queue, const CooArrays& coo, const FrameGroup& group,
               const DenseOperands& dense) {
  with_widest_pack(dense, Tuning::threads, [&]<class Pack>(Pack, Teams teams) {
    if (teams.packs == 1) return add_narrow_product(queue, coo, group, dense);
    const std::size_t entries = group.offsets[group.count] - group.offsets[0];
    const bool few = entries < Tuning::few_entries && entries < Tuning::few_for_a_pack * teams.packs;
    if (!few) return add_chunks<Pack, Tuning::per_thread>(queue, coo, group, dense, teams);
    (entries < Tuning::very_few_entries ? add_chunks<Pack, 1> : add_chunks<Pack, 2>)(queue, coo, group, dense,
                                                                                     teams);
  });
}

}  // namespace

void add_coo_product(const Queue& queue, const CooArrays& coo, std::span<const std::size_t> frame_offsets,
                     const DenseOperands& dense) {
  const std::size_t frames = frame_offsets.size() - 1;
  for (std::size_t first = 0; first < frames; first += FrameGroup::capacity) {
    FrameGroup group{.first = first, .offsets = {frame_offsets[first]}};
    for (; group.count < FrameGroup::capacity && first + group.count < frames; ++group.count) {
      group.offsets[group.count + 1] = frame_offsets[first + group.count + 1];
      group.longest = std::max(group.longest, group.offsets[group.count + 1] - group.offsets[group.count]);
    }
    if (group.longest != 0) add_group(queue, coo, group, dense);
  }
}

}  // namespace isoctx::detail
