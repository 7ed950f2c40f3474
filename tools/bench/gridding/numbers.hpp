#pragma once

#include <cuComplex.h>

#include <complex>

namespace isoctx::bench {

using Complex = std::complex<float>;

inline constexpr cuComplex one{1, 0};
inline constexpr cuComplex zero{0, 0};

inline cuComplex* native(Complex* numbers) { return reinterpret_cast<cuComplex*>(numbers); }
inline const cuComplex* native(const Complex* numbers) { return reinterpret_cast<const cuComplex*>(numbers); }

}  // namespace isoctx::bench
