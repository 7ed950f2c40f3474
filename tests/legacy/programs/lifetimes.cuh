#pragma once

#include "scenario.cuh"

inline std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  return free;
}

inline bool is_allocated(const void* memory) {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, memory) == cudaSuccess &&
         attributes.type != cudaMemoryTypeUnregistered;
}

DUET(device_flags_take_effect) {
  unsigned flags = 0;
  cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
  cudaGetDeviceFlags(&flags);
  return (flags & cudaDeviceScheduleMask) == cudaDeviceScheduleBlockingSync;
}

DUET(a_second_free_is_refused) {
  int* cell = allocate(4 << 20);
  if (me == 1) fill_slowly<<<1, 1>>>(cell, 1);
  meet.arrive_and_wait();
  if (me == 1) return fetch(cell) == 1;
  cudaFree(cell);
  return cudaFree(cell) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue;
}

DUET(a_reset_clears_its_own_thread_alone) {
  int* cell = allocate(8 << 20);
  fill<<<1, 1>>>(cell, 3);
  set(counter, 50);
  cudaDeviceSynchronize();
  meet.arrive_and_wait();
  if (me == 0) cudaDeviceReset();
  meet.arrive_and_wait();
  const bool kept = is_allocated(cell);
  meet.arrive_and_wait();
  int* fresh = allocate(8 << 20);
  fill<<<1, 1>>>(fresh, 4);
  meet.arrive_and_wait();
  if (me == 0) cudaFree(cell), cudaGetLastError();  // As a destructor might, late.
  meet.arrive_and_wait();
  set(step, 1);
  count<<<1, 1>>>();
  return fetch(fresh) == 4 &&
         (me == 0 ? !kept && get(counter) == 8 : kept && fetch(cell) == 3 && get(counter) == 51);
}

/// Each thread leaves behind all that it made.
inline bool memory_comes_back_after(int threads) {
  std::vector<int*> left;
  const auto litter = [&](int) {
    cudaStream_t stream = nullptr;
    cudaEvent_t event = nullptr;
    int* pinned = nullptr;
    int* pooled = nullptr;
    cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    cudaMallocHost(&pinned, 1 << 16);
    cudaMallocAsync(&pooled, 1 << 20, stream);
    fill<<<1, 1>>>(allocate(100'000), 1);
    fill<<<1, 1, 0, stream>>>(left.emplace_back(allocate(32 << 20)), 1);
    count<<<1, 1>>>();
    return get(counter) == 8;
  };
  cudaFree(nullptr);
  bool right = on_threads(1, litter);
  const std::size_t before = free_bytes();
  for (int i = 0; i < threads; ++i) right &= on_threads(1, litter);
  const auto lost = static_cast<long>(before - free_bytes()) >> 20;
  std::printf("%ld MiB lost\n", lost);
  return right && lost <= 4 && !is_allocated(left.back());
}

SOLO(two_hundred_threads_in_turn) { return memory_comes_back_after(200); }
SOLO(three_threads_in_turn) { return memory_comes_back_after(3); }

/// A thread leaves a result, and the next reads it after making a block of the same size.
inline bool memory_passes_on(std::size_t bytes) {
  int* result = nullptr;
  on_threads(1, [&](int) { return fill<<<1, 1>>>(result = allocate(bytes), 42), fetch(result) == 42; });
  return on_threads(1, [&](int) {
    int* own = allocate(bytes);
    fill<<<1, 1>>>(own, 0);
    copy<<<1, 1>>>(own, result);
    return fetch(own) == 42 && cudaFree(result) == cudaSuccess;
  });
}

SOLO(a_small_block_passes_on) { return memory_passes_on(4); }
SOLO(a_large_block_passes_on) { return memory_passes_on(64 << 20); }

SOLO(main_copies_from_an_ended_thread) {
  int* result = nullptr;
  on_threads(1, [&](int) { return fill<<<1, 1>>>(result = allocate(), 42), true; });
  return fetch(result) == 42;
}

SOLO(the_address_of_a_global_passes_on) {
  int* result = nullptr;
  on_threads(1, [&](int) {
    set(counter, 42);
    return cudaGetSymbolAddress(reinterpret_cast<void**>(&result), counter) == cudaSuccess;
  });
  return on_threads(1, [&](int) { return get(counter) > 0 && fetch(result) == 42; });
}

SOLO(registrations_end_with_their_thread_or_reset) {
  std::vector<char> buffer(1 << 20);
  const auto pin = [&] { return cudaHostRegister(buffer.data(), buffer.size(), 0) == cudaSuccess; };
  return on_threads(1, [&](int) { return pin(); }) && on_threads(1, [&](int) {
           return pin() && cudaDeviceReset() == cudaSuccess && pin() &&
                  cudaHostUnregister(buffer.data()) == cudaSuccess && !is_allocated(buffer.data());
         });
}

SOLO(a_worker_uses_mains_memory) {
  int* cell = allocate();
  return on_threads(1, [&](int) { return fill<<<1, 1>>>(cell, 42), fetch(cell) == 42; });
}

SOLO(main_times_an_ended_thread) {
  cudaEvent_t events[2];
  on_threads(1, [&](int) {
    for (auto& event : events) cudaEventCreate(&event), cudaEventRecord(event);
    return true;
  });
  float milliseconds = -1;
  cudaEventElapsedTime(&milliseconds, events[0], events[1]);
  return milliseconds >= 0;
}

SOLO(a_worker_uses_mains_stream) {
  int* seen = nullptr;
  cudaStream_t stream = nullptr;
  cudaMallocHost(&seen, sizeof(int));
  cudaStreamCreate(&stream);
  return on_threads(
      1, [&](int) { return fill_slowly<<<1, 1, 0, stream>>>(seen, 9), cudaDeviceSynchronize(), *seen == 9; });
}

SOLO(exit_while_threads_end) {
  std::barrier<>& meet = *new std::barrier{4};
  for (int i = 0; i < 3; ++i)
    std::thread{[&meet] { count<<<1, 1>>>(), allocate(), meet.arrive_and_drop(); }}.detach();
  meet.arrive_and_wait();
  return true;
}
