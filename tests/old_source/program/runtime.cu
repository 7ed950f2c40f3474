#include <string.h>

#include "old.h"

__constant__ float weights[4];
__device__ float total = -1;
__constant__ char text[8];
__device__ const char* pointer;

namespace left {
static __device__ int count;
}
namespace {
__device__ int hidden;
}

__global__ void add_up(float scale) {
  total = scale * (weights[0] + weights[1] + weights[2] + weights[3]) + left::count + hidden;
}
__global__ void twin(int) {}
__global__ void twin(float) {}

static float read_total() {
  float host = 0;
  CALL(cudaMemcpyFromSymbol(&host, "total", sizeof host));
  return host;
}

void check_thread_calls() {
  size_t bytes = 0;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  CALL(cudaThreadSetLimit(cudaLimitStackSize, 2048));
  CALL(cudaThreadGetLimit(&bytes, cudaLimitStackSize));
  CALL(cudaThreadSetCacheConfig(cudaFuncCachePreferL1));
  CALL(cudaThreadGetCacheConfig(&cache));
  EXPECT(bytes == 2048 && cache == cudaFuncCachePreferL1);

  double value = 0.1;
  CALL(cudaSetDoubleForDevice(&value));
  CALL(cudaSetDoubleForHost(&value));
  EXPECT(value == 0.1);

  add_up<<<1, 1>>>(1);
  CALL(cudaThreadSynchronize());
  CALL(cudaStreamQuery(0));
  EXPECT(read_total() == 0);
  CALL(cudaThreadExit());
  EXPECT(read_total() == -1);
}

void check_names() {
  const float host[4] = {1, 2, 3, 4};
  const int numbers[3] = {7, 100, 1000};
  const char* variable = "weights";
  char array[] = "left::count";
  char* writable = array;
  CALL(cudaMemcpyToSymbol("weights", host, 8));
  CALL(cudaMemcpyToSymbolAsync(variable, host + 2, 8, 8, cudaMemcpyHostToDevice, 0));
  CALL(cudaMemcpyToSymbol(array, numbers, 4));
  int count = 0;
  CALL(cudaMemcpyFromSymbol(&count, left::count, 4));
  EXPECT(count == 7);
  CALL(cudaMemcpyToSymbol(writable, numbers + 1, 4));
  CALL(cudaMemcpyToSymbol("hidden", numbers + 2, 4));
  add_up<<<1, 1>>>(2);
  float sum = 0;
  CALL(cudaMemcpyFromSymbolAsync(&sum, "total", 4, 0, cudaMemcpyDeviceToHost, 0));
  CALL(cudaThreadSynchronize());
  EXPECT(sum == 1120);

  void* by_name = NULL;
  void* by_symbol = NULL;
  size_t bytes = 0;
  CALL(cudaGetSymbolAddress(&by_name, variable));
  CALL(cudaGetSymbolAddress(&by_symbol, weights));
  CALL(cudaGetSymbolSize(&bytes, "weights"));
  EXPECT(by_name == by_symbol && bytes == sizeof host);

  // Symbols of a string's type are still symbols, even when they hold a name.
  char back[8] = "";
  CALL(cudaMemcpyToSymbol(text, "weights", 8));
  CALL(cudaMemcpyFromSymbol(back, "text", 8));
  EXPECT(strcmp(back, "weights") == 0);
  const char* stored = NULL;
  CALL(cudaMemcpyToSymbol(pointer, &variable, sizeof variable));
  CALL(cudaMemcpyFromSymbol(&stored, "pointer", sizeof stored));
  EXPECT(stored == variable);

  cudaFuncAttributes named, direct;
  CALL(cudaFuncSetCacheConfig("add_up", cudaFuncCachePreferL1));
  CALL(cudaFuncGetAttributes(&named, "_Z6add_upf"));
  CALL(cudaFuncGetAttributes(&direct, add_up));
  EXPECT(named.numRegs == direct.numRegs && named.numRegs > 0);
}

void check_bad_names() {
  const float one = 1;
  cudaFuncAttributes attributes;
  EXPECT(cudaMemcpyToSymbol("wieghts", &one, sizeof one) == cudaErrorInvalidSymbol);
  EXPECT(cudaGetLastError() == cudaErrorInvalidSymbol);
  EXPECT(cudaFuncGetAttributes(&attributes, "twin") != cudaSuccess);
}
