#pragma once

// Exchanges within a team: `width` neighbouring lanes, a power of two. The whole warp takes part in each.

#include <bit>

#include "scalar.cuh"

namespace isoctx::detail::lu {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = ~0U;

/// The value that lane `source % width` of the caller's team holds.
template <class T>
__device__ T broadcast(T value, int source, int width = warp_size) {
  return width == 1 ? value : __shfl_sync(all_lanes, value, source, width);
}
template <Pair C>
__device__ C broadcast(C value, int source, int width = warp_size) {
  return {broadcast(value.x, source, width), broadcast(value.y, source, width)};
}

/// The warp's number in its block, in a form that the compiler knows to be the same in every lane.
inline __device__ int warp_index() { return broadcast(static_cast<int>(threadIdx.x) / warp_size, 0); }

template <int Width = warp_size>
__device__ unsigned team_max(unsigned value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Width == warp_size) {
    return __reduce_max_sync(all_lanes, value);
  } else if constexpr (Width == warp_size / 2) {
    const bool upper = threadIdx.x & Width;
    const unsigned lower_max = __reduce_max_sync(all_lanes, upper ? 0 : value);
    const unsigned upper_max = __reduce_max_sync(all_lanes, upper ? value : 0);
    return upper ? upper_max : lower_max;
  } else
#endif
  {
#pragma unroll
    for (int distance = Width / 2; distance > 0; distance /= 2) {
      value = max(value, __shfl_xor_sync(all_lanes, value, distance));
    }
    return value;
  }
}

/// A barrier among `warps` warps, of which those that only signal do not wait. 0 is __syncthreads's.
template <int Id>
__device__ void signal_barrier(int warps) {
  asm volatile("bar.arrive %0, %1;" ::"n"(Id), "r"(warps * warp_size) : "memory");
}
template <int Id>
__device__ void await_barrier(int warps) {
  asm volatile("bar.sync %0, %1;" ::"n"(Id), "r"(warps * warp_size) : "memory");
}

/// A store to shared memory by the lanes that want it. The compiler would branch round several in a row,
/// which slows the double-precision relays.
template <class P>
__device__ __forceinline__ void store_if(bool wanted, P& to, P packet) {
  if constexpr (sizeof(P) == 16 && std::is_same_v<decltype(magnitude(packet.at[0])), double>) {
    const auto halves = std::bit_cast<Packet<double>>(packet);
    asm volatile(
        "{.reg .pred p; setp.ne.s32 p, %0, 0; @p st.shared.v2.f64 [%1], {%2, %3};}" ::"r"(int{wanted}),
        "r"(static_cast<unsigned>(__cvta_generic_to_shared(&to))), "d"(halves.at[0]), "d"(halves.at[1])
        : "memory");
  } else if (wanted) {
    to = packet;
  }
}

/// Calls `body` with std::integral_constant<int, index>, for an index below Count that the warp agrees on.
template <int Count, int First = 0>
__device__ __forceinline__ void with_constant(int index, auto body) {
  if constexpr (Count == 1) {
    body(std::integral_constant<int, First>{});
  } else if (index < First + Count / 2) {
    with_constant<Count / 2, First>(index, body);
  } else {
    with_constant<Count - Count / 2, First + Count / 2>(index, body);
  }
}

}  // namespace isoctx::detail::lu
