#pragma once

#include <cstring>

#include "scenario.cuh"

/// Sets each GPU up in main, and then gives it to a thread.
SOLO(a_thread_for_each_gpu) {
  int gpus = 0;
  cudaGetDeviceCount(&gpus);
  std::printf("%d GPUs\n", gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) cudaSetDevice(gpu), set(step, 10 + gpu);
  return on_threads(gpus, [](int gpu) {
    int current = -1;
    cudaSetDevice(gpu);
    cudaGetDevice(&current);
    count<<<1, 1>>>();
    return current == gpu && get(counter) == 17 + gpu;
  });
}

SOLO(one_thread_for_two_gpus) {
  int* cells[2];
  cudaStream_t streams[2];
  cudaEvent_t filled = nullptr;
  cudaDeviceProp properties[2];
  for (const int gpu : {1, 0}) {
    cudaSetDevice(gpu);
    cudaGetDeviceProperties(&properties[gpu], gpu);
    cudaStreamCreate(&streams[gpu]);
    cells[gpu] = allocate(2 * sizeof(int));
    set(counter, gpu);
    fill_slowly<<<1, 1>>>(cells[gpu], 20 + gpu);
  }
  cudaMemcpyPeer(cells[0] + 1, 0, cells[1], 1, sizeof(int));
  bool right = fetch(cells[0] + 1) == 21 && get(counter) == 0;

  cudaSetDevice(1);
  fill_slowly<<<1, 1>>>(cells[1], 22);
  cudaSetDevice(0);
  cudaMemcpy(cells[0], cells[1], sizeof(int), cudaMemcpyDeviceToDevice);
  right &= fetch(cells[0]) == 22;

  cudaEventCreate(&filled);
  fill_slowly<<<1, 1, 0, streams[0]>>>(cells[0], 30);
  cudaEventRecord(filled, streams[0]);
  cudaStreamWaitEvent(streams[1], filled);
  cudaMemcpyPeerAsync(cells[1] + 1, 1, cells[0], 0, sizeof(int), streams[1]);
  cudaSetDevice(1);
  cudaDeviceSynchronize();
  right &= fetch(cells[1] + 1) == 30 && get(counter) == 1;

#if CUDART_VERSION >= 12080
  for (const int gpu : {0, 1}) {
    int home = -1;
    cudaStreamGetDevice(streams[gpu], &home);
    right &= home == gpu;
  }
#endif

  int reachable = 0;
  cudaDeviceCanAccessPeer(&reachable, 1, 0);
  cudaDeviceEnablePeerAccess(0, 0);
  copy<<<1, 1>>>(cells[1], cells[0] + 1);
  right &= reachable == 1 && fetch(cells[1]) == 21;
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, cells[1]);
  cudaDeviceReset();
  right &= cudaDeviceEnablePeerAccess(0, 0) == cudaSuccess;
  return right && attributes.device == 1 && cudaGetLastError() == cudaSuccess &&
         std::memcmp(&properties[0].uuid, &properties[1].uuid, sizeof(cudaUUID_t)) != 0 &&
         cudaSetDevice(99) == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice;
}
