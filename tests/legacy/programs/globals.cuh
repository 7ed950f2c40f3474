#pragma once

#include <pthread.h>

#include "scenario.cuh"

DUET(globals_start_fresh) {
  if (me == 0) set(counter, 99), cudaDeviceSynchronize();
  meet.arrive_and_wait();
  return get(counter) == (me == 0 ? 99 : 7);
}

DUET(globals_by_chevrons) {
  return counts_alone(me, meet, [] { count<<<1, 1>>>(); });
}

DUET(globals_by_launch_with_attributes) {
  const cudaLaunchConfig_t config{.gridDim = 1, .blockDim = 1};
  return counts_alone(me, meet, [&] { cudaLaunchKernelEx(&config, count); });
}

DUET(globals_by_cooperative_launch) {
  return counts_alone(me, meet, [] { cudaLaunchCooperativeKernel(count, 1, 1, nullptr); });
}

DUET(globals_by_driver_launch) {
  return counts_alone(me, meet, [] {
    CUfunction function = nullptr;
    cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(count));
    driver_call<PFN_cuLaunchKernel_v4000>("cuLaunchKernel")(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr,
                                                            nullptr);
  });
}

DUET(globals_by_another_threads_function) {
  static CUfunction functions[2];
  cudaGetFuncBySymbol(&functions[me], reinterpret_cast<void*>(count));
  return counts_alone(me, meet, [&] {
    driver_call<PFN_cuLaunchKernel_v4000>("cuLaunchKernel")(functions[1 - me], 1, 1, 1, 1, 1, 1, 0, nullptr,
                                                            nullptr, nullptr);
  });
}

static __global__ void count_through(int* const* addresses) { *addresses[0] += *addresses[1]; }

DUET(globals_by_addresses_kept_on_the_device) {
  return counts_alone(me, meet, [] {
    void* addresses[2];
    cudaGetSymbolAddress(&addresses[0], counter);
    cudaGetSymbolAddress(&addresses[1], step);
    int* table = allocate(sizeof addresses);
    cudaMemcpy(table, addresses, sizeof addresses, cudaMemcpyHostToDevice);
    count_through<<<1, 1>>>(reinterpret_cast<int**>(table));
    cudaFree(table);
  });
}

inline void launch_graph(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

inline cudaGraph_t capture_count() {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  count<<<1, 1, 0, stream>>>();
  cudaStreamEndCapture(stream, &graph);
  cudaStreamDestroy(stream);
  return graph;
}

DUET(globals_by_captured_graph) {
  return counts_alone(me, meet, [] { launch_graph(capture_count()); });
}

DUET(globals_by_built_graph) {
  cudaKernelNodeParams read_back{};
  int copied = 0;
  const bool right = counts_alone(me, meet, [&] {
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    const cudaKernelNodeParams given{.func = reinterpret_cast<void*>(count), .gridDim = 5, .blockDim = 1};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &given);
    cudaGraphKernelNodeGetParams(node, &read_back);
    read_back.gridDim = 1;
    cudaGraphKernelNodeSetParams(node, &read_back);
    cudaGraphNode_t last = nullptr;
    cudaGraphAddMemcpyNodeFromSymbol(&last, graph, &node, 1, &copied, counter, sizeof copied, 0,
                                     cudaMemcpyDeviceToHost);
    launch_graph(graph);
  });
  return right && copied == 10 + me && read_back.func == reinterpret_cast<void*>(count);
}

DUET(attributes_and_last_error_are_own) {
  constexpr int large = 60000;
  if (me == 0) cudaFuncSetAttribute(count, cudaFuncAttributeMaxDynamicSharedMemorySize, large);
  meet.arrive_and_wait();
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, count);
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 1, large);
  count<<<1, 1, large>>>();
  meet.arrive_and_wait();
  const bool launched = cudaGetLastError() == cudaSuccess;
  return me == 0 ? launched && blocks > 0 && attributes.maxDynamicSharedSizeBytes == large
                 : !launched && attributes.maxDynamicSharedSizeBytes < large;
}

SOLO(a_program_keeps_its_own_context) {
  CUcontext own = nullptr;
  CUcontext current = nullptr;
  driver_call<CUresult (*)(CUcontext*, void*, int, unsigned, CUdevice)>("cuCtxCreate")(&own, nullptr, 0, 0,
                                                                                       0);
  set(counter, 0);
  const bool shared_by_choice = on_threads(1, [&](int) {
    driver_call<PFN_cuCtxSetCurrent_v4000>("cuCtxSetCurrent")(own);
    count<<<1, 1>>>();
    return cudaDeviceSynchronize() == cudaSuccess;
  });
  driver_call<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&current);
  return shared_by_choice && current == own && get(counter) == 1;
}

SOLO(a_graph_passes_to_another_thread) {
  cudaGraph_t graph = capture_count();
  return on_threads(1, [&](int) { return launch_graph(graph), get(counter) == 8; });
}

SOLO(a_graph_becomes_part_of_another_threads) {
  cudaGraph_t part = capture_count();
  return on_threads(1, [&](int) {
    cudaGraph_t whole = nullptr;
    cudaGraphNode_t node = nullptr;
    cudaGraphCreate(&whole, 0);
    cudaGraphAddChildGraphNode(&node, whole, nullptr, 0, part);
    return launch_graph(whole), get(counter) == 8;
  });
}

SOLO(main_fills_a_table_for_the_workers) {
  std::barrier turn{2};
  set(step, 5);
  std::thread worker{[&] {
    for (int round = 0; round < 2; ++round) {
      count<<<1, 1>>>();
      std::printf("counter %d\n", get(counter));
      turn.arrive_and_wait();
      turn.arrive_and_wait();
    }
  }};
  for (const int next : {100, 100}) {
    turn.arrive_and_wait();
    set(step, next);
    turn.arrive_and_wait();
  }
  worker.join();
  return true;
}

SOLO(a_kernel_of_main_fills_a_table) {
  count<<<1, 1>>>();
  return on_threads(1, [](int) { return get(counter) == 8; });
}

SOLO(main_fills_a_table_and_ends_first) {
  set(step, 5);
  std::thread{[main = pthread_self()] {
    pthread_join(main, nullptr);
    count<<<1, 1>>>();
    std::printf("counter %d\n", get(counter));
    std::exit(0);
  }}.detach();
  pthread_exit(nullptr);
}

inline bool each_counts_alone(int threads) {
  std::barrier<> meet{threads};
  return on_threads(threads, [&](int me) { return counts_alone(me, meet, [] { count<<<1, 1>>>(); }); });
}

SOLO(two_threads) { return each_counts_alone(2); }
SOLO(sixty_four_threads) { return each_counts_alone(64); }

SOLO(count_once) {
  count<<<1, 1>>>();
  return get(counter) == 8;
}
