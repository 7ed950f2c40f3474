#undef NDEBUG
#include <cassert>
#include <cuda/std/chrono>

#include "kernels.hpp"

using namespace isoctx::test;

extern "C" {

__device__ int total = initial_total;

__global__ void add(int amount) { atomicAdd(&total, amount); }

__global__ void fill(int* to, int value) { to[threadIdx.x] = value; }

/// Runs until the host opens the gate, or marks it as timed out.
__global__ void hold(volatile int* gate) {
  using Clock = cuda::std::chrono::system_clock;
  const auto deadline = Clock::now() + cuda::std::chrono::nanoseconds{longest_hold_ns};
  while (*gate == gate_closed && Clock::now() < deadline) __nanosleep(1000);
  if (*gate == gate_closed) *gate = gate_timed_out;
}

/// Notes the multiprocessor of each block.
__global__ void locate(int* multiprocessors) {
  asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessors[blockIdx.x]));
  __nanosleep(20000);
}

__global__ void fail() { assert(false); }
}
