// NVIDIA's libraries, the driver by direct linking, and threads of every kind.

#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <cusparse.h>
#include <omp.h>
#include <pthread.h>
#include <thrust/device_ptr.h>
#include <thrust/transform_reduce.h>

#include <boost/thread/thread_only.hpp>
#include <optional>

#include "main.cuh"

struct TimesStep {
  __device__ int operator()(int x) const { return x * step; }
};

DUET(thrust_sees_the_threads_globals) {
  int* cell = allocate();
  set(step, 10 + me);
  meet.arrive_and_wait();
  fill_slowly<<<1, 1>>>(cell, 3);
  const thrust::device_ptr<int> first{cell};
  return thrust::transform_reduce(first, first + 1, TimesStep{}, 0, thrust::plus<int>{}) == 3 * (10 + me);
}

constexpr int bits_of_two = 0x40000000;

/// The first call of each library loads its kernels, which would hide a missing wait.
inline bool twice(const std::function<bool(int*)>& check) {
  int* cells = allocate(64 * sizeof(int));
  bool right = true;
  for (int round = 0; round < 2; ++round) {
    cudaMemset(cells, 0, 64 * sizeof(int));
    right &= check(cells);
  }
  return cudaFree(cells) == cudaSuccess && right;
}

DUET(cublas_follows_the_default_stream) {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  const bool right = twice([&](int* cells) {
    float norm = 0;
    fill_slowly<<<1, 1>>>(cells, bits_of_two);
    cublasSnrm2(handle, 64, reinterpret_cast<float*>(cells), 1, &norm);
    return norm == 2;
  });
  return cublasDestroy(handle) == CUBLAS_STATUS_SUCCESS && right;
}

DUET(cusparse_follows_the_default_stream) {
  cusparseHandle_t handle = nullptr;
  cusparseCreate(&handle);
  const bool right = twice([&](int* cells) {
    fill_slowly<<<1, 1>>>(cells + 1, 1);  // Two entries, in rows 0 and 1.
    cusparseXcoo2csr(handle, cells, 2, 2, cells + 8, CUSPARSE_INDEX_BASE_ZERO);
    return fetch(cells + 9) == 1;
  });
  return cusparseDestroy(handle) == CUSPARSE_STATUS_SUCCESS && right;
}

DUET(cufft_follows_the_default_stream) {
  cufftHandle plan = 0;
  cufftPlan1d(&plan, 32, CUFFT_C2C, 1);
  const bool right = twice([&](int* cells) {
    auto* signal = reinterpret_cast<cufftComplex*>(cells);
    fill_slowly<<<1, 1>>>(cells, bits_of_two);
    cufftExecC2C(plan, signal, signal, CUFFT_FORWARD);
    return fetch(cells + 62) == bits_of_two;
  });
  return cufftDestroy(plan) == CUFFT_SUCCESS && right;
}

DUET(linked_driver_calls_join_the_runtimes) {
  return counts_alone(me, meet,
                      [] {
                        CUfunction function = nullptr;
                        cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(count));
                        cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
                      }) &&
         twice([](int* cells) {
           int value = 0;
           fill_slowly<<<1, 1>>>(cells, 5);
           cuMemcpyDtoH(&value, reinterpret_cast<CUdeviceptr>(cells), sizeof value);
           return value == 5;
         });
}

/// A module with a variable, and a kernel that adds one to it.
struct Tally {
  Tally() {
    cudaFree(nullptr);
    cuModuleLoadData(&module, R"(.version 7.0
.target sm_75
.address_size 64
.visible .global .u32 total = 7;
.visible .entry add() { red.global.add.u32 [total], 1; ret; })");
    cuModuleGetFunction(&kernel, module, "add");
  }

  bool add() const {
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) == CUDA_SUCCESS;
  }

  int total() const {
    CUdeviceptr address = 0;
    cuModuleGetGlobal(&address, nullptr, module, "total");
    return fetch(reinterpret_cast<int*>(address));
  }

  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
};

DUET(a_thread_may_load_its_own_modules) {
  const Tally unloaded;
  const Tally left;
  return unloaded.add() && unloaded.total() == 8 && cuModuleUnload(unloaded.module) == CUDA_SUCCESS &&
         left.total() == 7 && cublas_follows_the_default_stream(me, meet);
}

SOLO(a_worker_launches_from_mains_module) {
  const Tally tally;
  return on_threads(1, [&](int) { return cudaFree(nullptr), tally.add(); });
}

inline Tally of_an_ended_thread() {
  std::optional<Tally> tally;
  on_threads(1, [&](int) { return tally.emplace().add(); });
  cudaFree(nullptr);
  return *tally;
}

SOLO(main_reads_an_ended_threads_module) { return of_an_ended_thread().total() == 8; }
SOLO(main_launches_from_an_ended_threads_module) { return of_an_ended_thread().add(); }

extern "C" cublasStatus_t cublasAlloc(int count, int element_bytes, void** memory);  // From <cublas.h>.

SOLO(main_copies_an_ended_threads_cublas_memory) {
  int* result = nullptr;
  on_threads(1, [&](int) {
    cublasAlloc(1, sizeof(int), reinterpret_cast<void**>(&result));
    return fill<<<1, 1>>>(result, 42), true;
  });
  return fetch(result) == 42;
}

/// Prints the device memory that each further thread costs when it uses cuBLAS and leaves its handle aside.
SOLO(cost_of_cublas) {
  constexpr int threads = 4;
  std::size_t free[threads];
  std::barrier<> meet{threads};
  on_threads(threads, [&](int me) {
    std::barrier<> alone{1};
    for (int turn = 0; turn < threads; ++turn, meet.arrive_and_wait()) {
      std::size_t total = 0;
      if (turn == me) cublas_follows_the_default_stream(me, alone), cudaMemGetInfo(&free[me], &total);
    }
    return true;
  });
  const auto each = (static_cast<long>(free[0] - free[threads - 1]) >> 20) / (threads - 1);
  std::printf("%ld MiB each\n", each);
  return each <= 2;
}

SOLO(threads_of_every_kind) {
  static std::barrier<> meet{4};
  static std::atomic<int> right = 0;
  static const auto work = [](int me) { right += counts_alone(me, meet, [] { count<<<1, 1>>>(); }); };
  pthread_t posix{};
  pthread_create(&posix, nullptr, [](void*) -> void* { return work(2), nullptr; }, nullptr);
  boost::thread boosted{work, 3};
#pragma omp parallel num_threads(2)
  work(omp_get_thread_num());
  pthread_join(posix, nullptr);
  boosted.join();
  return right == 4;
}
