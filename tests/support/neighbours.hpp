#pragma once

// What a warmed-up workload must not disturb. Both helpers run `work` on a new thread.

#include <cuda_runtime_api.h>

#include <isoctx/runtime.hpp>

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

/// The same, while this thread captures a graph in the primary context.
void expect_capture_survives(const auto& work) {
  work();
  const Workspace neighbour{Context{{.model = Model::shared}}};
  auto flag = neighbour.allocate<int>(1);
  const Activation active = neighbour.activate();
  CUstream stream = neighbour.stream().get();
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMemsetAsync(flag.data(), 0, flag.size_bytes(), stream));
  on_new_thread([&] { EXPECT_NO_THROW(work()); });
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  check(cudaGraphDestroy(graph));
}

}  // namespace isoctx::test
