#pragma once

#include <chrono>
#include <set>

#include "scenario.cuh"

DUET(the_default_stream_orders_with_blocking_streams) {
  int* cells = allocate(4 * sizeof(int));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  copy<<<1, 1>>>(cells, cells);  // Loading a kernel would hide a missing wait.
  fill_slowly<<<1, 1, 0, stream>>>(cells, 3);
  bool right = cudaStreamQuery(cudaStreamLegacy) == cudaErrorNotReady;
  cudaGetLastError();
  copy<<<1, 1, 0, cudaStreamLegacy>>>(cells + 1, cells);
  fill_slowly<<<1, 1, 0, cudaStreamLegacy>>>(cells + 2, 4);
  copy<<<1, 1, 0, stream>>>(cells + 3, cells + 2);
  cudaStreamSynchronize(stream);
  right &= fetch(cells + 1) == 3 && fetch(cells + 3) == 4;

  fill_slowly<<<1, 1, 0, stream>>>(cells, 5);
  cudaStreamDestroy(stream);
  copy<<<1, 1, 0, cudaStreamLegacy>>>(cells + 1, cells);
  right &= fetch(cells + 1) == 5;
  return cudaFree(cells) == cudaSuccess && right;
}

DUET(copies_and_fills_keep_their_place) {
  int* cells = nullptr;
  std::size_t pitch = 0;
  cudaMallocPitch(&cells, &pitch, 4 * sizeof(int), 2);
  fill_slowly<<<1, 1>>>(cells, 6);
  cudaMemcpy(cells + 1, cells, sizeof(int), cudaMemcpyDeviceToDevice);
  cudaMemcpyPeer(cells + 2, 0, cells + 1, 0, sizeof(int));
  fill_slowly<<<1, 1>>>(cells + 3, 9);
  cudaMemset(cells + 3, 0, sizeof(int));
  int host[4] = {};
  cudaMemcpy2D(host, sizeof host, cells, pitch, sizeof host, 1, cudaMemcpyDeviceToHost);
  return cudaFree(cells) == cudaSuccess && host[0] == 6 && host[1] == 6 && host[2] == 6 && host[3] == 0;
}

DUET(a_device_wait_covers_every_own_stream) {
  int* seen = nullptr;
  cudaStream_t stream = nullptr;
  cudaMallocHost(&seen, sizeof(int));
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  *seen = 0;
  fill_slowly<<<1, 1, 0, stream>>>(seen, 8);
  cudaDeviceSynchronize();
  const bool right = *seen == 8;
  cudaStreamDestroy(stream);
  return cudaFreeHost(seen) == cudaSuccess && right;
}

static __global__ void hold(const volatile int* open, int* opened_in_time) {
  for (int waited = 0; waited < 1000 && *open == 0; ++waited) spin_for(1'000'000);
  *opened_in_time = *open;
}

DUET(waits_and_frees_ignore_a_busy_neighbour) {
  static int* open = nullptr;
  int* cell = allocate();
  fill<<<1, 1>>>(cell, 0);  // Loading a kernel does wait for all.
  meet.arrive_and_wait();
  if (me == 0) {
    cudaMallocHost(&open, sizeof(int));
    *open = 0;
    hold<<<1, 1>>>(open, cell);
    meet.arrive_and_wait();
    return fetch(cell) == 1;
  }
  meet.arrive_and_wait();
  std::this_thread::sleep_for(std::chrono::milliseconds{10});  // By now the neighbour is inside its copy.
  bool right = true;
  for (int round = 0; round < 3; ++round) {
    int* pinned = nullptr;
    int* scratch = allocate(8 << 20);
    cudaMallocHost(&pinned, 4096);
    fill<<<1, 1>>>(scratch, round);
    right &= fetch(scratch) == round;
    cudaDeviceSynchronize();
    cudaFree(scratch);
    cudaFreeHost(pinned);
  }
  *static_cast<volatile int*>(open) = 1;
  return right;
}

static __global__ void mark_multiprocessor(int* used) {
  unsigned id = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(id));
  used[id] = 1;
  spin_for(100'000);
}

/// Prints how many multiprocessors two threads got, each and together.
SOLO(multiprocessors) {
  constexpr int most = 1024;
  std::vector<int> used[2] = {std::vector<int>(most), std::vector<int>(most)};
  std::barrier meet{2};
  on_threads(2, [&](int me) {
    int* marks = allocate(most * sizeof(int));
    cudaMemset(marks, 0, most * sizeof(int));
    meet.arrive_and_wait();
    mark_multiprocessor<<<1024, 1024>>>(marks);
    return cudaMemcpy(used[me].data(), marks, most * sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess;
  });
  int sizes[3] = {};
  for (int i = 0; i < most; ++i)
    sizes[0] += used[0][i], sizes[1] += used[1][i], sizes[2] += used[0][i] | used[1][i];
  std::printf("%d and %d, %d in all\n", sizes[0], sizes[1], sizes[2]);
  return true;
}
