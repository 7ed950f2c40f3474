#include <cublas.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <cusparse.h>
#include <stdio.h>
#include <string.h>

#include "old.h"

static int checks, failures;

void expect(int holds, const char* what, const char* file, int line) {
  ++checks;
  if (!holds && ++failures <= 20) printf("%s:%d: failed: %s\n", file, line, what);
}

static float* upload(const void* host, size_t bytes) {
  void* device = NULL;
  CALL(cudaMalloc(&device, bytes));
  CALL(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
  return device;
}

void check_c(void) {
  const float weights[4] = {1, 2, 3, 4};
  const int pattern[5] = {0, 1, 2, 1, 0}; /* The row starts and columns of an exchange of two elements. */
  const int* indices = NULL;
  float* x = NULL;
  float* y = NULL;
  float back[2] = {0};
  struct cudaDeviceProp properties;
  cusparseHandle_t sparse = NULL;
  cusparseMatDescr_t general = NULL;
  CUcontext context = NULL;
  CUcontext current = NULL;
  int kilohertz = 0;

  CALL(cuInit(0));
  CALL(cuCtxCreate(&context, CU_CTX_SCHED_YIELD, 0));
  CALL(cuCtxGetCurrent(&current));
  EXPECT(context != NULL && current == context);

  CALL(cudaGetDeviceProperties(&properties, 0));
  CALL(cuDeviceGetAttribute(&kilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 0));
  EXPECT(properties.clockRate == kilohertz && properties.warpSize == 32);

  CALL(cudaMemcpyToSymbol("weights", weights, sizeof weights, 0, cudaMemcpyHostToDevice));
  CALL(cudaMemcpyFromSymbol(back, "weights", sizeof back, sizeof back, cudaMemcpyDeviceToHost));
  EXPECT(back[0] == 3 && back[1] == 4);

  indices = (const int*)upload(pattern, sizeof pattern);
  x = upload(weights, sizeof weights);
  y = upload(back, sizeof back);
  CALL(cusparseCreate(&sparse));
  CALL(cusparseCreateMatDescr(&general));
  CALL(cusparseScsrmv(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, 2, 2, 10, general, x, indices, indices + 3,
                      x + 2, 1, y));
  CALL(cudaMemcpy(back, y, sizeof back, cudaMemcpyDeviceToHost));
  EXPECT(back[0] == 10 * 1 * 4 + 3 && back[1] == 10 * 2 * 3 + 4);
  CALL(cusparseDestroyMatDescr(general));
  CALL(cusparseDestroy(sparse));
  CALL(cuCtxDestroy(context));
}

void check_cublas(void) {
  const float host[3] = {1, 2, 3};
  float* x = upload(host, sizeof host);
  CALL(cublasInit());
  EXPECT(cublasSdot(3, x, 1, x, 1) == 14);
  CALL(cublasGetError());
  CALL(cublasShutdown());
  CALL(cudaFree(x));
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*check)(void);
  } parts[] = {{"thread_calls", check_thread_calls},
               {"names", check_names},
               {"bad_names", check_bad_names},
               {"properties", check_properties},
               {"c", check_c},
               {"products", check_products},
               {"transposes", check_transposes},
               {"bad_sizes", check_bad_sizes},
               {"cublas", check_cublas}};
  size_t i = 0;
  for (i = 0; argc == 2 && i < sizeof parts / sizeof *parts; ++i) {
    if (strcmp(argv[1], parts[i].name) == 0) parts[i].check();
  }
  printf("%d of %d checks failed\n", failures, checks);
  return checks == 0 || failures > 0;
}
