#include <cuda.h>
#include <cuda_runtime.h>
#include <string.h>

#include "old.h"

namespace {

int attribute(CUdevice_attribute which) {
  int value = -1;
  CALL(cuDeviceGetAttribute(&value, which, 0));
  return value;
}

}  // namespace

void check_properties() {
  cudaDeviceProp properties;
  memset(&properties, 0x55, sizeof properties);
  CALL(cudaGetDeviceProperties(&properties, 0));
  EXPECT(properties.clockRate == attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
  EXPECT(properties.memoryClockRate == attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
  EXPECT(properties.deviceOverlap == attribute(CU_DEVICE_ATTRIBUTE_GPU_OVERLAP));
  EXPECT(properties.kernelExecTimeoutEnabled == attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT));
  EXPECT(properties.computeMode == attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
  EXPECT(properties.maxTexture2DArray[2] == attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS));
  EXPECT(properties.multiProcessorCount == attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));

  int device = -1;
  CALL(cudaChooseDevice(&device, &properties));
  EXPECT(device >= 0);
  CUcontext context = nullptr;
  CALL(cuCtxCreate(&context, 0, 0));
  CALL(cuCtxDestroy(context));
}
