// The subject of the legacy rows: a program that knows nothing of isoctx. It prints its figures on one line,
// and exits with 1 if a result is wrong.
//
//   threads    8 threads with globals of their own; prints the loop's seconds and the device's free bytes
//   contexts   the same, edited to call cuCtxCreate in each thread
//   launches   one thread; prints the seconds that an empty launch takes

#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cuda/std/chrono>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

__constant__ int step;
__device__ int total;

__global__ void work() {
  using namespace cuda::std::chrono;
  for (const auto end = system_clock::now() + microseconds{20}; system_clock::now() < end;) {
  }
  if (blockIdx.x == 0) total += step;
}

__global__ void nothing() {}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

void create_context() {
  void* create = nullptr;
  cudaGetDriverEntryPointByVersion("cuCtxCreate", &create, 3020, cudaEnableDefault);
  CUcontext context = nullptr;
  reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(create)(&context, 0, 0);
}

bool run_threads(bool create_contexts) {
  constexpr int threads = 8;
  constexpr int rounds = 500;
  std::barrier meet{threads};
  std::atomic<int> right = 0;
  const auto worker = [&](int me) {
    if (create_contexts) create_context();
    const int own_step = me + 1;
    cudaMemcpyToSymbol(step, &own_step, sizeof own_step);
    work<<<8, 1>>>();
    cudaDeviceSynchronize();

    meet.arrive_and_wait();
    const auto start = Clock::now();
    for (int i = 0; i < rounds; ++i) {
      work<<<8, 1>>>();
      cudaDeviceSynchronize();
    }
    meet.arrive_and_wait();
    if (me == 0) {
      const double seconds = seconds_since(start);
      std::size_t free = 0;
      std::size_t all = 0;
      cudaMemGetInfo(&free, &all);
      std::printf("%g %zu\n", seconds, free);
    }
    int own_total = 0;
    cudaMemcpyFromSymbol(&own_total, total, sizeof own_total);
    right += own_total == (rounds + 1) * own_step;
    meet.arrive_and_wait();
  };
  std::vector<std::thread> team;
  for (int i = 0; i < threads; ++i) team.emplace_back(worker, i);
  for (auto& thread : team) thread.join();
  return right == threads;
}

/// Whatever else the host does only adds time, by up to half, so the figure is the fastest tenth of the
/// bursts.
bool run_launches() {
  constexpr int launches = 250;
  std::vector<double> times(150);
  for (double& time : times) {
    const auto start = Clock::now();
    for (int i = 0; i < launches; ++i) nothing<<<1, 1>>>();
    cudaDeviceSynchronize();
    time = seconds_since(start) / launches;
  }
  std::ranges::sort(times);
  std::printf("%g\n", times[times.size() / 10]);
  return cudaGetLastError() == cudaSuccess;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "threads";
  return (mode == "launches" ? run_launches() : run_threads(mode == "contexts")) ? 0 : 1;
}
