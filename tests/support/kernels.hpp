#pragma once

// What the test kernels, their simulated twins and the tests agree on.

namespace isoctx::test {

inline constexpr int initial_total = 7;

inline constexpr int gate_closed = 0;
inline constexpr int gate_open = 1;
inline constexpr int gate_timed_out = 2;
inline constexpr unsigned long long longest_hold_ns = 10'000'000'000;

}  // namespace isoctx::test
