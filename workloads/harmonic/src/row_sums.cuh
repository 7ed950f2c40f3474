#pragma once

// G_j x_j and C_j x_j in one row. A thread owns a pack of one or two samples j. Samples lie side by side in
// memory, so every access is contiguous and a warp does not diverge, whatever the pattern. No sum depends on
// timing, or on the width of the pack.

#include <cstdint>
#include <cuda/std/array>

#include "column.cuh"
#include "complex.cuh"
#include "harmonic_kernels.hpp"

namespace isoctx::detail {

/// A Pack is double or double2.
template <class Pack>
inline constexpr std::uint32_t samples_in = sizeof(Pack) / sizeof(double);

/// (G x, C x) for each sample of a pack.
template <class Pack>
using Sums = cuda::std::array<double2, samples_in<Pack>>;

__device__ inline double part(double pack, std::uint32_t /*sample*/) { return pack; }
__device__ inline double part(double2 pack, std::uint32_t sample) { return sample == 0 ? pack.x : pack.y; }

/// Loads values. Streamed ones, which cannot stay in the cache until the next product, are kept from pushing
/// x out of it.
template <bool Streamed>
struct ValueLoader {
  __device__ auto operator()(const auto* from) const { return __ldg(from); }
};

#if __CUDA_ARCH__ >= 800
template <>
struct ValueLoader<true> {
  __device__ ValueLoader() { asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy)); }

  __device__ double operator()(const double* from) const {
    double value;
    asm volatile("ld.global.nc.L2::cache_hint.f64 %0, [%1], %2;" : "=d"(value) : "l"(from), "l"(policy));
    return value;
  }

  __device__ double2 operator()(const double2* from) const {
    double2 values;
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;"
                 : "=d"(values.x), "=d"(values.y)
                 : "l"(from), "l"(policy));
    return values;
  }

  std::uint64_t policy;
};
#endif

/// Over `count` entries from `first` on.
template <bool Streamed, class Pack = double>
__device__ Sums<Pack> sum_entries(const SparseProducts& in, std::uint32_t first, int count,
                                  std::uint32_t pack) {
  constexpr int batch = 8 / samples_in<Pack>;  // Entries whose loads are in flight together.
  const auto own = [&](const double* array, std::uint32_t row) {
    return Column{reinterpret_cast<const Pack*>(array), row, in.samples / samples_in<Pack>, pack};
  };
  const Column g = own(in.g, first);
  const Column c = own(in.c, first);
  const Column x = own(in.x, 0);
  const ValueLoader<Streamed> load;
  Sums<Pack> sums{};
  // Past the end, a streamed batch repeats the last entry: with no conditions, all its loads start at once.
  const auto fetch = [count](int k, const auto& from) {
    return Streamed ? from(min(k, count - 1)) : k < count ? from(k) : decltype(from(k)){};
  };
  for (int done = 0; done < count; done += batch) {
    std::int32_t columns[batch];
    Pack gs[batch];
    Pack cs[batch];
    Pack factors[batch];
    for (int i = 0; i < batch; ++i)
      columns[i] = fetch(done + i, [&](int k) { return __ldg(in.columns + first + k); });
    for (int i = 0; i < batch; ++i) {
      gs[i] = fetch(done + i, [&](int k) { return load(g.row(k)); });
      cs[i] = fetch(done + i, [&](int k) { return load(c.row(k)); });
    }
    for (int i = 0; i < batch; ++i)
      factors[i] = fetch(done + i, [&](int) { return __ldg(x.row(columns[i])); });
    for (int i = 0; i < batch; ++i) {
      if (Streamed && done + i >= count) continue;
      for (std::uint32_t j = 0; j < samples_in<Pack>; ++j) {
        const double factor = part(factors[i], j);
        sums[j] = {fma(part(gs[i], j), factor, sums[j].x), fma(part(cs[i], j), factor, sums[j].y)};
      }
    }
  }
  return sums;
}

__device__ inline double2 add_up(const double2* terms, std::uint32_t count, std::uint32_t stride) {
  double2 sum{};
#pragma unroll 8
  for (std::uint32_t i = 0; i < count; ++i) sum = sum + terms[std::size_t{i} * stride];
  return sum;
}

/// Over a row, which if it is long has been summed in pieces.
template <bool Streamed, class Pack = double>
__device__ Sums<Pack> sum_row(const SparseProducts& in, std::size_t row, std::uint32_t pack) {
  const auto [first, count] = in.rows[row];
  if (count >= 0) return sum_entries<Streamed, Pack>(in, first, count, pack);
  const double2* pieces = in.piece_sums + std::size_t{in.samples} * first + pack * samples_in<Pack>;
  Sums<Pack> sums;
  for (std::uint32_t j = 0; j < samples_in<Pack>; ++j) sums[j] = add_up(pieces + j, -count, in.samples);
  return sums;
}

}  // namespace isoctx::detail
