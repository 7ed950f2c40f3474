#pragma once

// Programs that know nothing of isoctx. A scenario says whether it got the result that CUDA 3.2 would give.

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime.h>

#include <barrier>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "../../support/spin.cuh"

/// Runs on two threads at once, which it can bring together.
using Duet = bool (*)(int me, std::barrier<>& meet);
/// Runs on the main thread.
using Solo = bool (*)();

inline std::vector<std::pair<std::string, Duet>> duets;
inline std::map<std::string, Solo> solos;

#define DUET(name)                                                    \
  bool name(int me, std::barrier<>& meet);                            \
  const bool name##_listed = (duets.emplace_back(#name, name), true); \
  bool name([[maybe_unused]] int me, [[maybe_unused]] std::barrier<>& meet)

#define SOLO(name)                                              \
  bool name();                                                  \
  const bool name##_listed = solos.emplace(#name, name).second; \
  bool name()

static __device__ int counter = 7;
static __constant__ int step = 1;

static __global__ void count() { counter += step; }
static __global__ void fill(int* to, int value) { *to = value; }
static __global__ void copy(int* to, const int* from) { *to = *from; }
static __global__ void fill_slowly(int* to, int value) {
  spin_for(5'000'000);
  *to = value;
}

inline int* allocate(std::size_t bytes = sizeof(int)) {
  int* memory = nullptr;
  cudaMalloc(&memory, bytes);
  return memory;
}

inline int fetch(const int* memory) {
  int value = -1;
  cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

inline int get(const int& symbol) {
  int value = -1;
  cudaMemcpyFromSymbol(&value, symbol, sizeof value);
  return value;
}

inline void set(const int& symbol, int value) { cudaMemcpyToSymbol(symbol, &value, sizeof value); }

template <class Function>
Function driver_call(const char* name, unsigned version = 12000) {
  void* entry = nullptr;
  cudaGetDriverEntryPointByVersion(name, &entry, version, cudaEnableDefault);
  return reinterpret_cast<Function>(entry);
}

/// Whether `work(i)` was true on each of so many threads.
inline bool on_threads(int threads, const std::function<bool(int)>& work) {
  std::vector<char> right(threads);
  std::vector<std::thread> team;
  for (int i = 0; i < threads; ++i) team.emplace_back([&, i] { right[i] = work(i); });
  for (auto& thread : team) thread.join();
  return right == std::vector<char>(threads, 1);
}

/// Whether `launch` counted once with this thread's own step, on its own counter.
inline bool counts_alone(int me, std::barrier<>& meet, const std::function<void()>& launch) {
  set(counter, 0);
  set(step, 10 + me);
  meet.arrive_and_wait();
  launch();
  cudaDeviceSynchronize();
  meet.arrive_and_wait();
  const bool right = get(counter) == 10 + me;
  meet.arrive_and_wait();
  return right;
}
