// Each thread keeps its own factor in a __constant__ variable, as CUDA 3.2 allowed. In one shared context
// the threads overwrite each other's; with a context each, every thread sees its own.

#include <barrier>
#include <cstdio>
#include <isoctx/isoctx.hpp>
#include <isoctx/runtime.hpp>
#include <thread>
#include <vector>

__constant__ int factor;

__global__ void scale(int* value) { *value *= factor; }

/// The old code, which knows nothing of contexts.
int ten_times(int own_factor, std::barrier<>& all_set) {
  int value = 10;
  int* device = nullptr;
  isoctx::check(cudaMemcpyToSymbol(factor, &own_factor, sizeof own_factor));
  all_set.arrive_and_wait();
  isoctx::check(cudaMalloc(&device, sizeof value));
  isoctx::check(cudaMemcpy(device, &value, sizeof value, cudaMemcpyHostToDevice));
  scale<<<1, 1>>>(device);
  isoctx::check(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
  isoctx::check(cudaFree(device));
  return value;
}

constexpr int threads = 4;

int count_right(isoctx::Model model) {
  std::vector<int> results(threads);
  std::barrier all_set{threads};
  {
    std::vector<std::jthread> team;
    for (int i = 0; i < threads; ++i) {
      team.emplace_back([&, i, context = isoctx::Context{{.model = model}}] {
        const isoctx::ContextGuard guard{context};
        results[i] = ten_times(i + 1, all_set);
      });
    }
  }
  int right = 0;
  std::printf("%-9s", isoctx::to_string(model).data());
  for (int i = 0; i < threads; ++i) {
    std::printf(" %3d", results[i]);
    right += results[i] == 10 * (i + 1);
  }
  std::printf("   %s\n", right == threads ? "right" : "corrupted");
  return right;
}

int main() try {
  using enum isoctx::Model;
  return count_right(shared) < threads && count_right(isolated) == threads ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  return 77;
}
