#pragma once

// G_j x_j and C_j x_j in one row. A thread owns one sample j. Samples lie side by side in memory, so every
// access is contiguous and a warp does not diverge, whatever the pattern. No sum depends on timing.

#include <cstdint>

#include "column.cuh"
#include "harmonic_kernels.hpp"

namespace isoctx::detail {

/// Values that cannot stay in the cache until the next product are kept from pushing x and y out of it.
template <bool Streamed>
__device__ double load_value(const double* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Streamed) {
    std::uint64_t policy;
    double value;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("ld.global.nc.L2::cache_hint.f64 %0, [%1], %2;" : "=d"(value) : "l"(from), "l"(policy));
    return value;
  }
#endif
  return __ldg(from);
}

/// (G x, C x) over `count` entries from `first` on.
template <bool Streamed>
__device__ double2 sum_entries(const SparseProducts& in, std::uint32_t first, int count,
                               std::uint32_t sample) {
  constexpr int batch = 8;  // Entries whose loads are in flight together.
  const Column g{in.g, first, in.samples, sample};
  const Column c{in.c, first, in.samples, sample};
  const Column x{in.x, 0, in.samples, sample};
  double2 sum{};
  for (int done = 0; done < count; done += batch) {
    const std::int32_t* next = in.columns + first + done;
    std::int32_t columns[batch];
    double2 values[batch];
    double factors[batch];
    for (int i = 0; i < batch; ++i) columns[i] = done + i < count ? __ldg(next + i) : 0;
    for (int i = 0, k = done; i < batch; ++i, ++k) {
      values[i] =
          k < count ? double2{load_value<Streamed>(g.row(k)), load_value<Streamed>(c.row(k))} : double2{};
    }
    for (int i = 0; i < batch; ++i) factors[i] = done + i < count ? __ldg(x.row(columns[i])) : 0;
    for (int i = 0; i < batch; ++i) {
      sum = {fma(values[i].x, factors[i], sum.x), fma(values[i].y, factors[i], sum.y)};
    }
  }
  return sum;
}

__device__ inline double2 add_up(const double2* terms, std::uint32_t count, std::uint32_t stride) {
  double2 sum{};
#pragma unroll 8
  for (std::uint32_t i = 0; i < count; ++i) {
    const double2 term = terms[std::size_t{i} * stride];
    sum = {sum.x + term.x, sum.y + term.y};
  }
  return sum;
}

/// (G x, C x) over a row, which if it is long has been summed in pieces.
template <bool Streamed>
__device__ double2 sum_row(const SparseProducts& in, std::size_t row, std::uint32_t sample) {
  const auto [first, count] = in.rows[row];
  return count >= 0 ? sum_entries<Streamed>(in, first, count, sample)
                    : add_up(in.piece_sums + std::size_t{in.samples} * first + sample, -count, in.samples);
}

}  // namespace isoctx::detail
