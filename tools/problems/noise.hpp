#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace isoctx::problems {

/// Seeded numbers for large inputs, at a multiplication each and the same with every standard library.
class Noise {
 public:
  explicit Noise(std::uint64_t seed) : state_{(2 * seed + 1) * multiplier} {}

  /// Uniform in [-1, 1).
  double operator()() noexcept {
    state_ = state_ * multiplier + 1;
    return static_cast<double>(static_cast<std::int64_t>(state_) >> 11) * 0x1p-52;
  }

  /// Uniform in 0 .. count - 1.
  [[nodiscard]] std::size_t below(std::size_t count) noexcept {
    return static_cast<std::size_t>(((*this)() + 1) / 2 * static_cast<double>(count)) % count;
  }

  /// Real or complex numbers, each part uniform in [-1, 1).
  template <class T>
  [[nodiscard]] std::vector<T> vector(std::size_t count) {
    using Real = decltype(std::real(T{}));
    std::vector<T> numbers(count);
    for (T& number : numbers) {
      number = static_cast<Real>((*this)());
      if constexpr (!std::is_same_v<T, Real>) number.imag(static_cast<Real>((*this)()));
    }
    return numbers;
  }

 private:
  static constexpr std::uint64_t multiplier = 6364136223846793005U;  // Knuth's, for a modulus of 2^64.

  std::uint64_t state_;
};

}  // namespace isoctx::problems
