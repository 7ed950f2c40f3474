// With an argument, two threads also set one constant differently.

#include <barrier>
#include <cstdio>
#include <thread>

__managed__ int total = 0;
__constant__ int step = 1;
__global__ void add() { atomicAdd(&total, step); }

extern "C" int run_scenarios(int argc, char** /*argv*/) {
  std::barrier meet{2};
  const auto work = [&](int own) {
    if (argc > 1) cudaMemcpyToSymbol(step, &own, sizeof own);
    meet.arrive_and_wait();
    add<<<1, 1>>>();
    meet.arrive_and_wait();
  };
  if (argc > 1) {
    const std::jthread one{work, 2};
    const std::jthread other{work, 3};
  } else {
    add<<<1, 1>>>();
  }
  cudaDeviceSynchronize();
  std::printf("total %d\n", total);
  return 0;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
