// The product with entries that are sorted by target.
//
// A block owns consecutive lines of the output, and stages their entries in shared memory, so that it reads
// them in whole cache lines however short the lines are. A team owns a line. It sums that line's entries in
// their stored order, so the result is the same in every run, and an empty line needs no clearing beforehand.

#include <algorithm>

#include "ceil_div.hpp"
#include "launch.cuh"
#include "product.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 128;
  static constexpr std::uint32_t blocks = 8;      // On a multiprocessor.
  static constexpr std::uint32_t per_thread = 9;  // Entries staged at a time.
  static constexpr int gathers = 4;               // In flight in a thread.
  static constexpr std::size_t team_lines = 8;    // At most.
};

constexpr int chunk = Tuning::threads * Tuning::per_thread;

/// Stages a chunk of entries from `first` on. Those from `end` on repeat the one before it.
__device__ void stage_terms(const CompressedArrays& matrix, const Factors& factor, std::uint32_t first,
                            std::uint32_t end, Term* stage) {
  Term terms[Tuning::per_thread];
  for (std::uint32_t i = 0; i < Tuning::per_thread; ++i) {
    const std::uint32_t entry = min(first + i * Tuning::threads + threadIdx.x, end - 1);
    terms[i] = {__ldcs(matrix.values + entry), __ldcs(matrix.sources + entry)};
  }
  for (std::uint32_t i = 0; i < Tuning::per_thread; ++i) {
    stage[i * Tuning::threads + threadIdx.x] = {factor(terms[i].source, terms[i].factor), terms[i].source};
  }
}

template <class Pack>
__device__ Pack add_terms(const Term* terms, int count, Column<const Pack> input, Pack sum) {
  for (; count > 0; count -= Tuning::gathers, terms += Tuning::gathers) {
    float2 factors[Tuning::gathers];
    Pack gathered[Tuning::gathers];
    for (int i = 0; i < Tuning::gathers; ++i) {
      const Term term = terms[min(i, count - 1)];
      factors[i] = term.factor;
      gathered[i] = __ldg(input.row(term.source));
    }
    for (int i = 0; i < Tuning::gathers; ++i) {
      if (i < count) sum = multiply_add(factors[i], gathered[i], sum);
    }
  }
  return sum;
}

template <class Pack>
__global__ void __launch_bounds__(Tuning::threads, Tuning::blocks)
    compressed_product(CompressedArrays matrix, std::uint32_t first_frame, DenseOperands dense, Teams teams,
                       std::uint32_t block_lines) {
  __shared__ Term stage[chunk];
  extern __shared__ std::uint32_t offsets[];
  const std::uint32_t frame = first_frame + blockIdx.y;
  const std::uint32_t lines = min(block_lines, dense.targets - blockIdx.x * block_lines);
  const std::uint32_t first_line = frame * dense.targets + blockIdx.x * block_lines;
  const std::uint32_t end = __ldg(matrix.offsets + first_line + lines);
  std::uint32_t first = __ldg(matrix.offsets + first_line);
  for (std::uint32_t i = threadIdx.x; i <= lines; i += Tuning::threads) {
    offsets[i] = __ldg(matrix.offsets + first_line + i);
  }
  const std::uint32_t team = threadIdx.x / teams.size;
  const std::uint32_t first_pack = team < teams.count ? threadIdx.x % teams.size : teams.packs;
  for (; first <= end; first += chunk) {
    if (first < end) stage_terms(matrix, {dense, frame}, first, end, stage);
    __syncthreads();
    for (std::uint32_t pack = first_pack; pack < teams.packs; pack += teams.size) {
      const auto input = input_column<Pack>(dense, frame, teams.packs, pack);
      const auto output = output_column<Pack>(dense, frame, teams.packs, pack);
      for (std::uint32_t line = team; line < lines; line += teams.count) {
        const auto from = static_cast<int>(offsets[line] - first);
        const auto to = static_cast<int>(offsets[line + 1] - first);
        if (from >= chunk || to < 0) continue;
        Pack& sum = *output.row(blockIdx.x * block_lines +
                                line);  // A line that began in an earlier chunk goes on from there.
        sum = add_terms(stage + max(from, 0), min(to, chunk) - max(from, 0), input, from < 0 ? sum : Pack{});
      }
    }
    __syncthreads();
  }
}

/// As many as fill one chunk on average, if that leaves enough blocks for the device.
std::uint32_t lines_of_a_block(std::size_t lines, std::size_t entries, Teams teams, const Device& device) {
  const std::size_t wanted =
      lines / std::max<std::size_t>(entries / chunk, Tuning::blocks * device.multiprocessors);
  return static_cast<std::uint32_t>(std::clamp<std::size_t>(wanted / teams.count, 1, Tuning::team_lines)) *
         teams.count;
}

}  // namespace

void store_compressed_product(const Queue& queue, const CompressedArrays& matrix, std::uint32_t frames,
                              const DenseOperands& dense) {
  constexpr std::uint32_t frames_per_launch = 65535;  // The limit of gridDim.y.
  with_widest_pack(dense, Tuning::threads, [&]<class Pack>(Pack, Teams teams) {
    const std::uint32_t lines = lines_of_a_block(frames * dense.targets, matrix.entries, teams, queue.device);
    for (std::uint32_t first = 0; first < frames; first += frames_per_launch) {
      launch(compressed_product<Pack>,
             {.blocks = {ceil_div(dense.targets, lines), std::min(frames - first, frames_per_launch)},
              .threads = Tuning::threads,
              .shared_bytes = (lines + 1) * sizeof(std::uint32_t)},
             queue, matrix, first, dense, teams, lines);
    }
  });
}

}  // namespace isoctx::detail
