// The product with unsorted entries, for operands that are one pack wide.
//
// There, reading the entries is nearly all the work, so a thread keeps those that it reads, and no block
// synchronises. If neighbouring entries have different targets, each goes straight to the output. Otherwise
// the warp deals its products out again, consecutive ones to a thread, and sums each run of one target first.

#include "coo_chunks.cuh"
#include "launch.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 128;
  static constexpr std::uint32_t per_thread = 3;  // Odd, to spread threads over the banks.
};

constexpr std::uint32_t chunk_size = Tuning::threads * Tuning::per_thread;

__device__ float2 from_below(float2 own, std::uint32_t lanes) {
  return {__shfl_up_sync(~0U, own.x, lanes), __shfl_up_sync(~0U, own.y, lanes)};
}

__device__ float4 from_below(float4 own, std::uint32_t lanes) {
  const float2 low = from_below(float2{own.x, own.y}, lanes);
  const float2 high = from_below(float2{own.z, own.w}, lanes);
  return {low.x, low.y, high.x, high.y};
}

/// A bit for each lane whose target is not that of the lane below.
__device__ std::uint32_t run_starts(std::int32_t target) {
  return __ballot_sync(~0U, target != __shfl_up_sync(~0U, target, 1)) | 1U;
}

/// Sums runs within each thread, and the runs that threads end with by a scan over the warp.
template <class Pack>
__device__ void add_runs(const std::int32_t* targets, const Pack* products, Column<Pack> output) {
  std::int32_t target = targets[0];
  Pack sum = products[0];
  for (std::uint32_t i = 1; i < Tuning::per_thread; target = targets[i++]) {
    const bool goes_on = targets[i] == target;
    add_to(output, goes_on ? no_target : target, sum);
    sum = goes_on ? sum + products[i] : products[i];
  }
  const std::uint32_t lane = threadIdx.x % warp_size;
  const std::uint32_t starts = run_starts(target);
  const std::uint32_t lanes_below = __clz(starts << (warp_size - 1 - lane));  // In this run.
  for (std::uint32_t lanes = 1; lanes < warp_size; lanes *= 2) {
    const Pack part = from_below(sum, lanes);
    if (lanes <= lanes_below) sum = sum + part;
  }
  const bool ends_run = lane == warp_size - 1 || (starts >> lane & 2U) != 0;
  add_to(output, ends_run ? target : no_target, sum);
}

/// A thread's entries, a warp apart from `place` on. Those that the chunk lacks, or that lie outside the
/// matrix, get no target. Only the indices are streamed, so the cache keeps the values of a matrix that is
/// too large for it as a whole.
__device__ void read_terms(const CooArrays& coo, const DenseOperands& dense, const Chunk& chunk,
                           std::uint32_t place, Term (&terms)[Tuning::per_thread]) {
  const auto own = [&](const auto* array) { return Column{array, chunk.first + place, 1, 0}; };
  const auto sources = own(dense.adjoint ? coo.rows : coo.columns);
  const auto targets = own(dense.adjoint ? coo.columns : coo.rows);
  const auto values = own(coo.values);
  const int left = static_cast<int>(chunk.count - place);
  for (int i = 0, k = 0; i < int{Tuning::per_thread}; ++i, k += warp_size) {
    terms[i] = k < left ? Term{__ldg(values.row(k)), __ldcs(sources.row(k)), __ldcs(targets.row(k))}
                        : Term{.target = no_target};
  }
  bool complete = true;
  for (Term& term : terms) {
    if (static_cast<std::uint32_t>(term.target) >= dense.targets ||
        static_cast<std::uint32_t>(term.source) >= dense.sources) {
      term.source = 0;
      term.target = no_target;
      complete = false;
    }
  }
#pragma unroll 1
  for (int k = 0; !complete && k < min(left, int{Tuning::per_thread * warp_size}); k += warp_size) {
    admit(coo, *own(coo.rows).row(k), *own(coo.columns).row(k));
  }
}

template <class Pack>
__global__ void __launch_bounds__(Tuning::threads)
    narrow_product(CooArrays coo, DenseOperands dense, const __grid_constant__ FrameGroup group) {
  __shared__ Pack dealt_products[chunk_size];
  __shared__ std::int32_t dealt_targets[chunk_size];
  const Chunk chunk = own_chunk(group, chunk_size);
  if (chunk.count == 0) return;
  const std::uint32_t lane = threadIdx.x % warp_size;
  const std::uint32_t place = (threadIdx.x - lane) * Tuning::per_thread + lane;
  Term terms[Tuning::per_thread];
  read_terms(coo, dense, chunk, place, terms);

  const Factors factor{dense, chunk.frame};
  const auto input = input_column<Pack>(dense, chunk.frame, 1, 0);
  Pack products[Tuning::per_thread];
  for (std::uint32_t i = 0; i < Tuning::per_thread; ++i) products[i] = __ldg(input.row(terms[i].source));
  for (std::uint32_t i = 0; i < Tuning::per_thread; ++i) {
    products[i] = multiply_add(factor(terms[i].source, terms[i].factor), products[i], Pack{});
  }

  const auto output = output_column<Pack>(dense, chunk.frame, 1, 0);
  if (run_starts(terms[0].target) == ~0U) {
    for (std::uint32_t i = 0; i < Tuning::per_thread; ++i) add_to(output, terms[i].target, products[i]);
    return;
  }
  for (std::uint32_t i = 0; i < Tuning::per_thread; ++i) {
    dealt_products[place + i * warp_size] = products[i];
    dealt_targets[place + i * warp_size] = terms[i].target;
  }
  __syncwarp();
  const std::uint32_t dealt = threadIdx.x * Tuning::per_thread;
  add_runs(dealt_targets + dealt, dealt_products + dealt, output);
}

}  // namespace

void add_narrow_product(const Queue& queue, const CooArrays& coo, const FrameGroup& group,
                        const DenseOperands& dense) {
  launch(dense.width == 1 ? narrow_product<float2> : narrow_product<float4>,
         {.blocks = group.chunks(chunk_size), .threads = Tuning::threads}, queue, coo, dense, group);
}

}  // namespace isoctx::detail
