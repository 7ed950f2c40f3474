#pragma once

// What a warmed-up workload must not disturb. Beside a neighbour, `work` runs on a new thread.

#include <atomic>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {

/// Calls `work` once to warm it up, and again while a slow kernel runs in `other`.
void expect_no_wait_for(const Context& other, const auto& work) {
  Workspace neighbour{other};
  const TestModule module;
  module.warm_up(neighbour);
  work();
  Gate gate{module, neighbour};
  on_new_thread(work);
  EXPECT_TRUE(gate.open());
}

/// Expects that `work` soon stops taking device or pinned memory from the driver. How soon depends on timing,
/// since a pinned block is not lent again until its stream has passed it.
void expect_no_allocation(const Workspace& gpu, const auto& work) {
  const auto free_bytes = [&] {
    const Activation active = gpu.activate();
    return detail::free_device_bytes();
  };
  auto& pin = const_cast<detail::Driver&>(detail::driver()).MemHostAlloc.unchecked;
  static const auto real = pin;
  static std::atomic<int> pins = 0;
  pin = [](auto... arguments) { return ++pins, real(arguments...); };
  constexpr int wanted_in_a_row = 4;
  int clean_calls = 0;
  for (int round = 0; round < 3 * wanted_in_a_row && clean_calls < wanted_in_a_row; ++round) {
    const std::size_t before = free_bytes();
    pins = 0;
    EXPECT_NO_THROW(work());
    clean_calls = pins == 0 && free_bytes() >= before ? clean_calls + 1 : 0;
  }
  pin = real;
  EXPECT_EQ(clean_calls, wanted_in_a_row);
}

/// Whether a graph is valid that this thread captures in the primary context meanwhile.
[[nodiscard]] bool capture_survives(const auto& work) {
  const Workspace neighbour{Context{{.model = Model::shared}}};
  auto flag = neighbour.allocate<int>(1);
  const Activation active = neighbour.activate();
  CUstream stream = neighbour.stream().get();
  ISOCTX_FOREIGN(StreamBeginCapture, 10010)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  neighbour.zero(flag);
  on_new_thread([&] { EXPECT_NO_THROW(work()); });
  CUgraph graph = nullptr;
  if (ISOCTX_FOREIGN(StreamEndCapture, 10000).unchecked(stream, &graph) != CUDA_SUCCESS) return false;
  ISOCTX_FOREIGN(GraphDestroy, 10000)(graph);
  return true;
}

/// Calls `work` once to warm it up, and again during a capture.
void expect_capture_survives(const auto& work) {
  work();
  EXPECT_TRUE(capture_survives(work));
}

}  // namespace isoctx::test
