// A program that links the hooks: plain runtime-API code inside guards, pools and isolated threads.

#include <barrier>
#include <isoctx/isoctx.hpp>
#include <isoctx/legacy.hpp>
#include <isoctx/runtime.hpp>

#include "support/gpu_test.hpp"
#include "support/spin.cuh"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

__device__ int total = 0;

__global__ void add_slowly(int amount, int* copy) {
  spin_for(2'000'000);
  total += amount;
  if (copy != nullptr) *copy = total;
}

int read_total() {
  int value = 0;
  check(cudaMemcpyFromSymbol(&value, total, sizeof value));
  return value;
}

class Linked : public ModelTest {
 protected:
  /// With default settings, which need the hooks.
  [[nodiscard]] static Context context() { return Context{{.model = GetParam()}}; }
};

TEST_P(Linked, EachGuardHasItsOwnGlobalsAndTheProgramKeepsIts) {
  on_new_thread([] {
    const int outside = read_total();
    const std::array contexts{context(), context()};
    for (const int i : {0, 1, 0}) {
      const ContextGuard guard{contexts[i]};
      check(cudaSetDevice(0));
      add_slowly<<<1, 1>>>(10 + i, nullptr);
    }
    for (const int i : {0, 1}) {
      const ContextGuard guard{contexts[i]};
      EXPECT_EQ(read_total(), i == 0 ? 20 : 11);
    }
    EXPECT_EQ(read_total(), outside);
  });
}

TEST_P(Linked, ATasksDefaultStreamIsOrderedWithItsWorkspace) {
  WorkerPool pool{{.threads = 2, .model = GetParam()}};
  const auto task = [](Workspace& gpu) {
    auto result = gpu.allocate<int>(1);
    add_slowly<<<1, 1>>>(5, result.data());
    return gpu.download(result).front();
  };
  for (const int expected : {5, 10}) {
    auto first = pool.submit_to(0, task);
    auto second = pool.submit_to(1, task);
    EXPECT_EQ(first.get(), expected);
    EXPECT_EQ(second.get(), expected);
  }
}

TEST_P(Linked, OneLineIsolatesAThread) {
  std::barrier meet{2};
  together(2, [&](std::size_t me) {
    isolate_this_thread(GetParam());
    add_slowly<<<1, 1>>>(static_cast<int>(me + 1), nullptr);
    check(cudaDeviceSynchronize());
    meet.arrive_and_wait();
    EXPECT_EQ(read_total(), me + 1);
  });
}

TEST_P(Linked, MemoryEndsWithItsContextOrWhereItIsFreed) {
  on_new_thread([] {
    std::array<void*, 2> blocks{};
    {
      const Context own = context();
      {
        const ContextGuard guard{own};
        for (void*& block : blocks) check(cudaMalloc(&block, 8 << 20));
      }
      check(cudaFree(blocks[0]));
      check(cudaMalloc(&blocks[0], 8 << 20));  // Often at the same address, and not the context's to free.
    }
    std::array<cudaPointerAttributes, 2> facts{};
    for (const int i : {0, 1}) check(cudaPointerGetAttributes(&facts[i], blocks[i]));
    EXPECT_EQ(facts[0].type, cudaMemoryTypeDevice);
    EXPECT_EQ(facts[1].type, cudaMemoryTypeUnregistered);
  });
}

INSTANTIATE_TEST_SUITE_P(Models, Linked, testing::Values(Model::isolated, Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

using LinkedLight = GpuTest;

TEST_F(LinkedLight, AfterARealResetTheAddressesOfAnEndedThreadServeAgain) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto use_memory_and_a_global = [] {
    int* cell = nullptr;
    check(cudaMalloc(&cell, sizeof(int)));
    add_slowly<<<1, 1>>>(1, cell);
    check(cudaMemset(cell, 0, sizeof(int)));
    return read_total();
  };
  const auto program = [&] {
    on_new_thread([&] { isolate_this_thread(), use_memory_and_a_global(); });
    check(cudaFree(nullptr));
    check(cudaDeviceReset());
    std::exit(use_memory_and_a_global() == 1 ? 0 : 2);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace isoctx::test
