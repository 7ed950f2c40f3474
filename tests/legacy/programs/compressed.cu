// A kernel of main fills a table for a worker, in device code whose variables cannot be listed.

#include <cstdio>
#include <thread>

__device__ int table = 0;
__global__ void fill_table() { table = 5; }

int main() {
  fill_table<<<1, 1>>>();
  cudaDeviceSynchronize();
  int seen = -1;
  std::thread{[&] { cudaMemcpyFromSymbol(&seen, table, sizeof seen); }}.join();
  std::printf("table %d\n", seen);
}
