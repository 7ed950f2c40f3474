// For each finding of the audit, a scenario that has the fault, or with TWIN set does not.

#include <cublas_v2.h>
#include <cusparse.h>

#include <csignal>

#include "main.cuh"

static const bool twin = std::getenv("TWIN") != nullptr;

static __device__ int slots[2];
static __global__ void add_to_slot(int slot) { ++slots[slot]; }
static __global__ void scale(int* to) { *to = step; }

static bool as_pair(const std::function<bool(int, std::barrier<>&)>& work) {
  std::barrier<> meet{2};
  return on_threads(2, [&](int me) {
    const bool right = work(me, meet);
    meet.arrive_and_wait();
    return right && cudaGetLastError() == cudaSuccess;
  });
}

static bool sees_step(int expected) {
  int* seen = allocate();
  scale<<<1, 1>>>(seen);
  return fetch(seen) == expected;
}

SOLO(set_differently) {
  return as_pair([](int me, auto& meet) {
    const int own = twin ? 5 : 1 + me;  // One of them is the value that it starts with.
    set(step, own);
    meet.arrive_and_wait();
    return sees_step(own);
  });
}

SOLO(written_by_kernels) {
  return as_pair([](int me, auto& meet) {
    const int slot = twin ? me : 0;
    add_to_slot<<<1, 1>>>(slot);
    cudaDeviceSynchronize();
    meet.arrive_and_wait();
    int seen[2];
    cudaMemcpyFromSymbol(seen, slots, sizeof seen);
    return seen[slot] == 1;
  });
}

SOLO(summed_over_threads) {
  as_pair([](int me, auto&) { return add_to_slot<<<1, 1>>>(twin ? me : 0), true; });
  int seen[2];
  cudaMemcpyFromSymbol(seen, slots, sizeof seen);
  return seen[0] + seen[1] == 2;
}

SOLO(filled_by_main) {
  if (!twin) set(step, 5);
  return as_pair([](int, auto&) {
    if (twin) set(step, 5);
    return sees_step(5);
  });
}

SOLO(filled_by_main_and_set_differently) {
  set(step, 5);
  return as_pair([](int me, auto& meet) {
    set(counter, me * 100);
    meet.arrive_and_wait();
    count<<<1, 1>>>();
    return get(counter) == me * 100 + 5;
  });
}

SOLO(attribute_set_differently) {
  return as_pair([](int me, auto& meet) {
    const int bytes = twin || me == 0 ? 60000 : 50000;
    if (me == 1) meet.arrive_and_wait();
    cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    if (me == 0) meet.arrive_and_wait();
    meet.arrive_and_wait();
    fill<<<1, 1, bytes>>>(allocate(), 0);
    return true;
  });
}

SOLO(passed_on) {
  int* cell = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  const auto make = [&](int) {
    return cell = allocate(), cudaStreamCreate(&stream), cudaEventCreate(&event), true;
  };
  if (!twin) on_threads(1, make);
  return on_threads(1, [&](int me) {
    if (twin) make(me);
    fill<<<1, 1, 0, stream>>>(cell, 4);
    cudaEventRecord(event, stream);
    return cudaEventSynchronize(event) == cudaSuccess;
  });
}

SOLO(reset_under_others) {
  const bool right = as_pair([](int me, auto& meet) {
    int* cell = allocate();
    fill<<<1, 1>>>(cell, 3);
    meet.arrive_and_wait();
    if (me == 0 && !twin) cudaDeviceReset();
    meet.arrive_and_wait();
    return me == 0 || fetch(cell) == 3;
  });
  return cudaDeviceReset() == cudaSuccess && right;
}

/// One thread keeps the GPU busy while the other does `errand` again and again.
static bool beside_a_busy_thread(const std::function<void(cudaStream_t, int*)>& errand) {
  return as_pair([&](int me, auto& meet) {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    int* cell = allocate();
    for (int round = 0; round < 30; ++round) {
      if (me == 0) fill_slowly<<<1, 1, 0, stream>>>(cell, 0);
      meet.arrive_and_wait();
      me == 0 ? static_cast<void>(cudaStreamSynchronize(stream)) : errand(stream, cell);
      meet.arrive_and_wait();
    }
    return true;
  });
}

SOLO(stalled_in_frees) {
  return beside_a_busy_thread([](cudaStream_t stream, int* cell) {
    twin ? cudaMallocAsync(&cell, 4, stream), cudaFreeAsync(cell, stream) : cudaFree(allocate());
  });
}

SOLO(stalled_in_device_waits) {
  return beside_a_busy_thread([](cudaStream_t stream, int* cell) {
    fill<<<1, 1, 0, stream>>>(cell, 0);
    twin ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize();
  });
}

SOLO(stalled_in_the_default_stream) {
  return beside_a_busy_thread([](cudaStream_t stream, int* cell) {
    fill<<<1, 1, 0, twin ? stream : nullptr>>>(cell, 0);
    cudaStreamSynchronize(twin ? stream : nullptr);
  });
}

SOLO(one_handle) {
  cublasHandle_t blas[2];
  cusparseHandle_t sparse[2];
  for (const int i : {0, 1}) cublasCreate(&blas[i]), cusparseCreate(&sparse[i]);
  return as_pair([&](int me, auto&) {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    return cublasSetStream(blas[twin ? me : 0], stream) == 0 &&
           cusparseSetStream(sparse[twin ? me : 0], stream) == 0;
  });
}

SOLO(handles_in_a_loop) {
  cusparseHandle_t handles[6];
  for (auto& handle : handles) {
    cusparseCreate(&handle);
    if (!twin) cusparseDestroy(handle);
  }
  return true;
}

SOLO(contexts_in_a_loop) {
  bool right = true;
  for (int i = 0; i < 4; ++i) {
    right &= sees_step(1);
    if (!twin) cudaDeviceReset();
  }
  return right;
}

SOLO(a_stray_context) {
  if (!twin) cudaFree(nullptr);
  CUcontext own = nullptr;
  CUctxCreateParams plain{};
  driver_call<PFN_cuCtxCreate_v12050>("cuCtxCreate", 12050)(&own, &plain, 0, 0);
  return sees_step(1);
}

static __global__ void count_slowly() { spin_for(30'000'000), ++counter; }

/// Right as it is, with a kernel that outlasts the audit's patience and launches that outlast main.
SOLO(a_modern_program) {
  for (int i = 0; i < 3; ++i) count_slowly<<<1, 1>>>(), set(counter, 8 + i);
  std::atexit([] { count<<<1, 1>>>(), cudaDeviceSynchronize(); });
  return get(counter) == 10 && as_pair([](int me, auto&) {
           cudaStream_t stream = nullptr;
           cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
           for (int i = 0; i < 100; ++i) {
             cudaMemcpyToSymbolAsync(slots, &i, sizeof i, me * sizeof i, cudaMemcpyHostToDevice, stream);
           }
           return cudaStreamSynchronize(stream) == cudaSuccess;
         });
}

SOLO(a_crash) { return set_differently(), std::raise(SIGSEGV) == 0; }
