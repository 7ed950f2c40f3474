#pragma once

#include <cuda_runtime.h>

namespace isoctx::detail {

__device__ inline float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
__device__ inline float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}
__device__ inline float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
__device__ inline float2 operator*(float a, float2 b) { return {a * b.x, a * b.y}; }
__device__ inline float2 operator*(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
__device__ inline float2 conj(float2 a) { return {a.x, -a.y}; }

/// sum + a * b.
__device__ inline float2 multiply_add(float2 a, float2 b, float2 sum) {
  return {fmaf(a.x, b.x, fmaf(-a.y, b.y, sum.x)), fmaf(a.x, b.y, fmaf(a.y, b.x, sum.y))};
}

/// The same for two complex numbers side by side.
__device__ inline float4 multiply_add(float2 a, float4 b, float4 sum) {
  const float2 low = multiply_add(a, float2{b.x, b.y}, float2{sum.x, sum.y});
  const float2 high = multiply_add(a, float2{b.z, b.w}, float2{sum.z, sum.w});
  return {low.x, low.y, high.x, high.y};
}

}  // namespace isoctx::detail
