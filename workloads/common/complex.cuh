#pragma once

// Complex numbers as CUDA's pairs.

#include <cuda_runtime.h>

#include <concepts>

namespace isoctx::detail {

template <class C>
concept Pair = std::same_as<C, float2> || std::same_as<C, double2>;

template <Pair C>
__device__ C operator+(C a, C b) {
  return {a.x + b.x, a.y + b.y};
}
template <Pair C>
__device__ C operator-(C a, C b) {
  return {a.x - b.x, a.y - b.y};
}
template <Pair C>
__device__ C operator*(decltype(C::x) a, C b) {
  return {a * b.x, a * b.y};
}
template <Pair C>
__device__ C operator*(C a, C b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
template <Pair C>
__device__ C conj(C a) {
  return {a.x, -a.y};
}

/// sum + a * b.
template <Pair C>
__device__ C multiply_add(C a, C b, C sum) {
  return {fma(a.x, b.x, fma(-a.y, b.y, sum.x)), fma(a.x, b.y, fma(a.y, b.x, sum.y))};
}

// A float4 is two of them side by side.

__device__ inline float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

__device__ inline float4 multiply_add(float2 a, float4 b, float4 sum) {
  const float2 low = multiply_add(a, float2{b.x, b.y}, float2{sum.x, sum.y});
  const float2 high = multiply_add(a, float2{b.z, b.w}, float2{sum.z, sum.w});
  return {low.x, low.y, high.x, high.y};
}

}  // namespace isoctx::detail
