#pragma once

#include <cstdint>
#include <isoctx/error.hpp>

namespace isoctx {

// NOLINTNEXTLINE(performance-enum-size): a status has no padding, and the layout of the C interface's.
enum class LuFault : std::int32_t {
  none,
  singular,    ///< The pivot was zero or subnormal.
  not_finite,  ///< The pivot was NaN, infinite, or so large that its reciprocal would be subnormal.
};

/// How the factorization of one system went. After a fault its solution means nothing; other systems are
/// unaffected.
struct alignas(8) LuStatus {
  LuFault fault = LuFault::none;
  std::int32_t pivot = 0;  ///< The first column that failed, counted from 0.

  [[nodiscard]] constexpr bool ok() const noexcept { return fault == LuFault::none; }
  friend bool operator==(const LuStatus&, const LuStatus&) = default;
};

/// A system could not be solved. The message names the pivot.
class LuError : public Error {
 public:
  explicit LuError(LuStatus status);

  [[nodiscard]] LuStatus status() const noexcept { return status_; }

 private:
  LuStatus status_;
};

/// Throws LuError unless the system was solved.
inline void check(LuStatus status) {
  if (!status.ok()) throw LuError{status};
}

}  // namespace isoctx
