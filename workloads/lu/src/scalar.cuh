#pragma once

// The arithmetic that the kernels need, for real and complex numbers alike.

#include <bit>
#include <complex>
#include <concepts>
#include <limits>
#include <type_traits>

#include "kernels.hpp"

namespace isoctx::detail::lu {

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;
};

template <class T>
struct OnDevice : std::type_identity<T> {};
template <class R>
struct OnDevice<std::complex<R>> : std::type_identity<Complex<R>> {};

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

template <class R>
__device__ Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class R>
__device__ Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// c -= a b.
template <std::floating_point R>
__device__ void subtract_product(R& c, R a, R b) {
  c = fma(a, -b, c);
}
template <class R>
__device__ void subtract_product(Complex<R>& c, Complex<R> a, Complex<R> b) {
  c = {fma(a.im, b.im, fma(a.re, -b.re, c.re)), fma(a.im, -b.re, fma(a.re, -b.im, c.im))};
}

/// `condition ? a : b` by value, which keeps arrays of complex numbers in registers.
template <class T>
__device__ T select(bool condition, T a, T b) {
  return condition ? a : b;
}
template <class R>
__device__ Complex<R> select(bool condition, Complex<R> a, Complex<R> b) {
  return {condition ? a.re : b.re, condition ? a.im : b.im};
}

/// What pivots are compared by, as in LAPACK.
template <std::floating_point R>
__device__ R magnitude(R value) {
  return fabs(value);
}
template <class R>
__device__ R magnitude(Complex<R> value) {
  return fabs(value.re) + fabs(value.im);
}

/// The leading bits of a value's magnitude, under a top bit that is always set. They sort as magnitudes do,
/// with NaN above all.
inline __device__ unsigned rank(float value) { return __float_as_uint(value) | 1U << 31; }
inline __device__ unsigned rank(double value) { return __double2hiint(value) | 1U << 31; }
template <class R>
__device__ unsigned rank(Complex<R> value) {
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
template <class R>
__device__ Complex<R> reciprocal(Complex<R> pivot) {
  const R scale = reciprocal(magnitude(pivot));  // Keeps the squares in range.
  const R re = pivot.re * scale;
  const R im = pivot.im * scale;
  const R factor = reciprocal(re * re + im * im) * scale;
  return {re * factor, -im * factor};
}

}  // namespace isoctx::detail::lu
