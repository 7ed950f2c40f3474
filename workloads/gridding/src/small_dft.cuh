#pragma once

// Fourier transforms of a few numbers in one thread's registers, with every root of unity a constant.

#include <numbers>
#include <type_traits>
#include <utility>

#include "complex.cuh"

namespace isoctx::detail {

/// Calls `body(i)` for i in 0 .. Count - 1, each a constant expression.
template <int Count, class Body>
__device__ __forceinline__ void unrolled(const Body& body) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (body(std::integral_constant<int, I>{}), ...);
  }(std::make_integer_sequence<int, Count>{});
}

/// exp(-2 pi i k / n), by its series.
__host__ __device__ constexpr float2 root_of_unity(int k, int n) {
  const double angle = -2 * std::numbers::pi * (k % n) / n;
  double parts[2] = {};
  double term = 1;
  for (int power = 0; power < 40; term *= angle / ++power) parts[power % 2] += power % 4 < 2 ? term : -term;
  return {static_cast<float>(parts[0]), static_cast<float>(parts[1])};
}

/// a * exp(-2 pi i K / N), with no multiplication for whole quarter turns.
template <int K, int N>
__device__ __forceinline__ float2 rotated(float2 a) {
  if constexpr (K == 0) {
    return a;
  } else if constexpr (4 * K % N == 0) {
    return rotated<4 * K / N - 1, 4>({a.y, -a.x});
  } else {
    constexpr float2 root = root_of_unity(K, N);
    return a * root;
  }
}

/// For odd N. Outputs k and N - k share their cosine terms, and differ in the sign of their sine terms.
template <int N>
__device__ __forceinline__ void odd_dft(float2 (&x)[N]) {
  float2 y[N];
  unrolled<N / 2 + 1>([&](auto k) {
    float2 cosines = x[0];
    float2 sines{};
    unrolled<N / 2>([&](auto i) {
      constexpr int j = decltype(i)::value + 1;
      constexpr float2 root = root_of_unity(j * decltype(k)::value, N);
      cosines = cosines + root.x * (x[j] + x[N - j]);
      sines = sines + root.y * (x[j] - x[N - j]);
    });
    if constexpr (decltype(k)::value == 0) {
      y[0] = cosines;
    } else {
      y[k] = cosines - rotated<1, 4>(sines);
      y[N - k] = cosines + rotated<1, 4>(sines);
    }
  });
  unrolled<N>([&](auto k) { x[k] = y[k]; });
}

template <int N>
__device__ __forceinline__ void dft(float2 (&x)[N]) {
  constexpr int parts = N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : N;
  if constexpr (N == 2) {
    const float2 difference = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = difference;
  } else if constexpr (parts == N) {
    odd_dft(x);
  } else {
    float2 part[parts][N / parts];
    unrolled<N>([&](auto k) { part[k % parts][k / parts] = x[k]; });
    unrolled<parts>([&](auto p) { dft(part[p]); });
    unrolled<N / parts>([&](auto k) {
      float2 y[parts];
      unrolled<parts>([&](auto p) { y[p] = rotated<decltype(p)::value* decltype(k)::value, N>(part[p][k]); });
      dft(y);
      unrolled<parts>([&](auto p) { x[k + p * (N / parts)] = y[p]; });
    });
  }
}

}  // namespace isoctx::detail
