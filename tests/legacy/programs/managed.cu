#include <cstdio>

__managed__ int total = 0;
__global__ void add() { ++total; }

int main() {
  add<<<1, 1>>>();
  cudaDeviceSynchronize();
  std::printf("total %d\n", total);
}
