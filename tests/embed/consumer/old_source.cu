__device__ int answer = 42;

int main() {
  int copy = 0;
  if (cudaThreadSynchronize() != cudaSuccess) return 77;
  cudaMemcpyFromSymbol(&copy, "answer", sizeof copy);
  return copy == 42 ? 0 : 1;
}
