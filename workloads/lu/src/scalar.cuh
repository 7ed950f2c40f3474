#pragma once

// The arithmetic that the kernels need, for real and complex numbers alike.

#include <bit>
#include <complex>
#include <concepts>
#include <limits>
#include <type_traits>

#include "complex.cuh"
#include "kernels.hpp"

namespace isoctx::detail::lu {

template <class T>
struct OnDevice : std::type_identity<T> {};
template <>
struct OnDevice<std::complex<float>> : std::type_identity<float2> {};
template <>
struct OnDevice<std::complex<double>> : std::type_identity<double2> {};

/// The type that kernels use for an LuScalar.
template <class T>
using Scalar = typename OnDevice<T>::type;

template <class T>
Scalar<T>* on_device(T* data) {
  return reinterpret_cast<Scalar<T>*>(data);
}
template <class T>
Arrays<Scalar<T>> on_device(const Arrays<T>& arrays) {
  return std::bit_cast<Arrays<Scalar<T>>>(arrays);
}
template <class T>
Factors<Scalar<T>> on_device(const Factors<T>& factors) {
  return {on_device(factors.values), factors.rows, factors.order, factors.pitch, factors.layout};
}

/// Elements that one load fetches: by default as many as it can.
template <class T, int Size = 16 / sizeof(T)>
struct alignas(Size * sizeof(T) < 16 ? Size * sizeof(T) : 16) Packet {
  static constexpr int size = Size;
  T at[size];
};

/// c -= a b.
template <std::floating_point R>
__device__ void subtract_product(R& c, R a, R b) {
  c = fma(a, -b, c);
}
template <Pair C>
__device__ void subtract_product(C& c, C a, C b) {
  c = {fma(a.y, b.y, fma(a.x, -b.x, c.x)), fma(a.y, -b.x, fma(a.x, -b.y, c.y))};
}

/// `condition ? a : b` by value, which keeps arrays of complex numbers in registers.
template <class T>
__device__ T select(bool condition, T a, T b) {
  return condition ? a : b;
}
template <Pair C>
__device__ C select(bool condition, C a, C b) {
  return {condition ? a.x : b.x, condition ? a.y : b.y};
}

/// What pivots are compared by, as in LAPACK.
template <std::floating_point R>
__device__ R magnitude(R value) {
  return fabs(value);
}
template <Pair C>
__device__ auto magnitude(C value) {
  return fabs(value.x) + fabs(value.y);
}

/// The leading bits of a value's magnitude, under a top bit that is always set. They sort as magnitudes do,
/// with NaN above all.
inline __device__ unsigned rank(float value) { return __float_as_uint(value) | 1U << 31; }
inline __device__ unsigned rank(double value) { return __double2hiint(value) | 1U << 31; }
template <Pair C>
__device__ unsigned rank(C value) {
  return rank(magnitude(value));
}

template <class T>
__device__ LuFault fault_of(T pivot) {
  const auto size = magnitude(pivot);
  constexpr auto least = std::numeric_limits<decltype(magnitude(pivot))>::min();
  return size < least ? LuFault::singular : size < 1 / least ? LuFault::none : LuFault::not_finite;
}

/// 1 / pivot to within a rounding, for a pivot without a fault. A division would branch for the others.
inline __device__ float reciprocal(float pivot) {
  float guess;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(pivot));
  return fma(guess, fma(-pivot, guess, 1.0F), guess);
}
inline __device__ double reciprocal(double pivot) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(pivot));
  const double error = fma(-pivot, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}
template <Pair C>
__device__ C reciprocal(C pivot) {
  const auto scale = reciprocal(magnitude(pivot));  // Keeps the squares in range.
  const auto re = pivot.x * scale;
  const auto im = pivot.y * scale;
  const auto factor = reciprocal(re * re + im * im) * scale;
  return {re * factor, -im * factor};
}

}  // namespace isoctx::detail::lu
