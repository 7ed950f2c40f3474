// Chooses the method, the stages and the blocks for a pass of the FFT.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ranges>
#include <span>

#include "arguments.hpp"
#include "fft_kernels.hpp"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t longest_sum = 100;           // Beyond this a chirp is faster.
  static constexpr std::size_t tabled_terms = 12'000'000;     // Of a pass of prime length, to repay a table.
  static constexpr std::size_t radices_best_last = 2;         // The largest, which twiddles make spill.
  static constexpr std::uint32_t width = 16;                  // 128 bytes side by side.
  static constexpr std::uint32_t least_width = 4;             // Also the most rows that a block spans.
  static constexpr std::uint32_t short_line_jobs = 8;         // With fewer, a block takes twice the lines.
  static constexpr std::size_t shared_bytes = 112 << 10;      // Beyond this it takes fewer.
  static constexpr std::uint32_t threads = 256;               // Of a block,
  static constexpr std::size_t small_block_bytes = 56 << 10;  // up to this much shared memory.
  static constexpr std::uint32_t busy_threads = 128;          // Of a multiprocessor. Below, latency counts.
};

template <std::uint32_t... Radix>
constexpr auto listed(std::integer_sequence<std::uint32_t, Radix...> /*radices*/) {
  return std::array{Radix...};
}
constexpr auto direct_radices = listed(DirectRadices{});
constexpr auto largest_butterfly = direct_radices.front();
constexpr auto chirp_radices = listed(ChirpRadices{});

struct Factoring {
  std::uint32_t stages = 0;
  std::uint32_t rest = 1;  ///< What none of the radices divides.
};

Factoring factor(std::uint32_t length, std::span<const std::uint32_t> radices) {
  Factoring result{.rest = length};
  for (const std::uint32_t radix : radices) {
    for (; radix > 1 && result.rest % radix == 0; result.rest /= radix) ++result.stages;
  }
  return result;
}

/// As few stages as the largest radices give, with radices as equal as may be, which keeps all threads busy.
FftPlan staged(std::uint32_t length, std::span<const std::uint32_t> radices) {
  FftPlan plan{.length = length};
  std::uint32_t pieces = 1;
  const auto add = [&](std::uint32_t radix) {
    plan.stages[plan.stage_count++] = {pieces, radix, length / pieces / radix, length / radix};
    pieces *= radix;
  };
  const auto [stages, rest] = factor(length, radices);
  // One stage loads and another stores.
  for (std::uint32_t all = stages + (rest > 1 ? 1 : 0); all < 2; ++all) add(1);
  for (std::uint32_t left = stages; pieces * rest < length; --left) {
    const std::uint32_t part = length / rest / pieces;
    add(*std::ranges::find_if(radices | std::views::reverse, [&](std::uint32_t radix) {
      if (part % radix != 0 || std::pow(radix, left) < part) return false;
      const Factoring others = factor(part / radix, radices);
      return others.rest == 1 && others.stages < left;
    }));
  }
  if (rest > 1) add(rest);
  return plan;
}

/// The length that takes the fewest trips through shared memory, with butterflies alone.
std::uint32_t convenient_length(std::uint32_t least) {
  const auto cost = [](std::uint32_t length) {
    const auto [stages, rest] = factor(length, chirp_radices);
    return rest == 1 ? length * (stages + 1) : ~0U;
  };
  const std::uint32_t step = ceil_div(std::bit_ceil(least), 32);
  std::uint32_t best = std::bit_ceil(least);
  for (std::uint32_t length = best - step; length >= least; length -= step) {
    if (cost(length) < cost(best)) best = length;
  }
  return best;
}

/// The fewest and the most threads that a line keeps busy in a stage.
auto jobs_of(const FftPlan& plan, bool tabled) {
  const auto jobs = [&](const FftStage& stage) {
    const std::uint32_t pairs = tabled ? tabled_pairs : untabled_pairs;
    return stage.butterflies * (stage.radix > largest_butterfly ? stage.sharers(pairs) : 1);
  };
  return std::ranges::minmax(std::span{plan.stages, plan.stage_count} | std::views::transform(jobs));
}

/// Completes a plan whose kernel has `tables` numbers in its own tables. False if shared memory is too small.
bool deal(FftPlan& plan, const Device& device, const FftPass& pass, std::uint32_t tables) {
  constexpr std::uint32_t warp = 32;
  const bool combines = pass.coil_step == CoilStep::combine;
  const auto lay_out = [&](std::uint32_t width) {
    const std::uint32_t values = tables + plan.length;
    const std::uint32_t terms = values + width * plan.length;
    plan.memory = {tables, values, terms, terms + (combines ? width * pass.length : 0)};
    return plan.memory.end * sizeof(float2);
  };
  const auto [fewest_jobs, most_jobs] = jobs_of(plan, tables != 0);
  const auto multiprocessors = static_cast<std::uint32_t>(device.multiprocessors);
  plan.lines = static_cast<std::uint32_t>(pass.outer * pass.inner);

  std::uint32_t width = std::min(Tuning::width, Tuning::least_width * pass.inner);
  if (fewest_jobs < Tuning::short_line_jobs) width *= 2;
  while (width > Tuning::least_width && plan.lines / width < multiprocessors / 2) width /= 2;
  if (combines) width = std::max(width, std::min(pass.inner, warp));
  const std::size_t room = std::min(Tuning::shared_bytes, device.shared_bytes_per_block);
  while (width > 1 && lay_out(width) > room) width = std::bit_ceil(width) / 2;
  plan.share = combines ? std::max(width / pass.inner, 1U) * pass.inner : width;
  plan.width = ceil_div(plan.share, ceil_div(plan.share, width));
  const std::size_t bytes = lay_out(plan.width);
  if (bytes > device.shared_bytes_per_block) return false;

  const bool few = std::size_t{plan.lines} * fewest_jobs / multiprocessors < Tuning::busy_threads;
  const std::uint32_t jobs = few ? most_jobs : fewest_jobs;
  const std::uint32_t threads = few || bytes > Tuning::small_block_bytes ? most_fft_threads : Tuning::threads;
  plan.depth = ceil_div(jobs, ceil_div(jobs, threads / plan.width));
  // A block stays for many lines, since it first has to make its tables.
  const std::uint32_t resident =
      std::min(static_cast<std::uint32_t>(device.shared_bytes_per_block / bytes),
               resident_fft_threads / warp / ceil_div(plan.width * plan.depth, warp));
  plan.blocks = std::min(ceil_div(plan.lines, plan.share), resident * multiprocessors);
  return true;
}

}  // namespace

void require_fft_length(const Device& device, std::size_t length) {
  require_at_most(length, device.shared_bytes_per_block / (3 * sizeof(float2)), "the longer side of the FFT");
}

void transform(const Queue& queue, const FftPass& pass) {
  FftPlan plan = staged(pass.length, std::span{direct_radices}.subspan(Tuning::radices_best_last));
  if (plan.last().radix > Tuning::longest_sum) plan = staged(pass.length, direct_radices);
  const FftStage& last = plan.last();
  if (last.radix > Tuning::longest_sum) {
    FftPlan padded = staged(convenient_length(2 * pass.length - 1), chirp_radices);
    if (deal(padded, queue.device, pass, padded.length + pass.length))
      return transform_by_chirp(queue, pass, padded);
  }
  const bool tabled =
      last.radix > largest_butterfly &&
      (last.pieces > 1 || pass.outer * pass.inner * last.radix * last.radix > Tuning::tabled_terms);
  if (!tabled || !deal(plan, queue.device, pass, last.radix / 2 * last.sharers(tabled_pairs) * tabled_pairs))
    deal(plan, queue.device, pass, 0);
  transform_directly(queue, pass, plan);
}

}  // namespace isoctx::detail
