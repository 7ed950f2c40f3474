#pragma once

// What the planner of an FFT pass and its kernels agree on.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ceil_div.hpp"
#include "fft.hpp"

namespace isoctx::detail {

/// Those with a butterfly in registers, largest first.
using DirectRadices =
    std::integer_sequence<std::uint32_t, 19, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1>;
using ChirpRadices = std::integer_sequence<std::uint32_t, 16, 12, 10, 8, 6, 5, 4, 3, 2>;

inline constexpr std::uint32_t most_fft_threads = 384;
inline constexpr std::uint32_t resident_fft_threads = 768;  // On a multiprocessor.

/// A thread that forms plain sums forms so many pairs of outputs from each input that it reads: with a table
/// of their roots, and without.
inline constexpr std::uint32_t tabled_pairs = 6;
inline constexpr std::uint32_t untabled_pairs = 2;

/// Divides by a multiplication. The product of both operands must be below 2^31.
class Divisor {
 public:
  constexpr Divisor(std::uint32_t value = 1) : value_{value}, reciprocal_{ceil_div(1U << 31U, value)} {}

  constexpr operator std::uint32_t() const { return value_; }

  struct Result {
    std::uint32_t quotient;
    std::uint32_t remainder;
  };
  [[nodiscard]] constexpr Result divide(std::uint32_t number) const {
    const auto quotient = static_cast<std::uint32_t>(std::uint64_t{number << 1U} * reciprocal_ >> 32U);
    return {quotient, number - quotient * value_};
  }

 private:
  std::uint32_t value_;
  std::uint32_t reciprocal_;
};

/// Splits each of `pieces` transforms into `radix` of length `span`, in place.
struct FftStage {
  std::uint32_t pieces;
  Divisor radix;
  Divisor span;
  Divisor butterflies;

  /// For a stage of plain sums: the threads that share a butterfly.
  [[nodiscard]] constexpr std::uint32_t sharers(std::uint32_t pairs) const {
    return ceil_div(radix / 2 + 1, pairs);
  }
};

/// How a block's shared memory is cut up, in complex numbers from its start.
struct FftMemory {
  std::uint32_t roots;  ///< Before them lie the kernel's own tables.
  std::uint32_t values;
  std::uint32_t terms;  ///< Of images whose coils are combined.
  std::uint32_t end;
};

struct FftPlan {
  std::uint32_t length;  ///< Of the transform in shared memory.
  std::uint32_t stage_count;
  FftStage stages[8];  ///< At least two. Only the last may have a radix with no butterfly, which is odd.

  // The lines are numbered through the outer and the inner axis, and dealt to the blocks in shares.
  std::uint32_t lines;
  std::uint32_t share;  ///< Where coils are combined, whole sets of them.
  std::uint32_t blocks;
  std::uint32_t width;  ///< The lines that a block has at a time.
  std::uint32_t depth;  ///< The threads for each.
  FftMemory memory;

  [[nodiscard]] constexpr const FftStage& last() const { return stages[stage_count - 1]; }
};

/// The plan's length is the pass's. Its table, if it has one, has a row for each pair of inputs of
/// the plain sums, with a root for each pair of outputs.
void transform_directly(const Queue& queue, const FftPass& pass, const FftPlan& plan);

/// The plan's length is at least twice the pass's, less one. Its tables have those two lengths.
void transform_by_chirp(const Queue& queue, const FftPass& pass, const FftPlan& plan);

}  // namespace isoctx::detail
