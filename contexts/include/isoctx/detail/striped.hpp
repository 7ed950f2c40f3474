#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>

namespace isoctx::detail {

/// Several of a thing, each with a lock and cache lines of its own, so that threads seldom meet at one.
template <class T>
class Striped {
 public:
  static constexpr std::size_t size = 16;

  struct alignas(64) Stripe : T {
    std::mutex mutex;
  };

  /// Always the same one for a thread.
  [[nodiscard]] Stripe& own() noexcept {
    static std::atomic<std::size_t> threads = 0;
    static thread_local const std::size_t number = threads++;
    return (*this)[number];
  }

  /// Indices wrap round.
  [[nodiscard]] Stripe& operator[](std::size_t index) noexcept { return stripes_[index % size]; }

 private:
  std::array<Stripe, size> stripes_;
};

}  // namespace isoctx::detail
