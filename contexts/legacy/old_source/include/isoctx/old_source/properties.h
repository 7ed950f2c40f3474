/* The members that cudaDeviceProp has lost. */
#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>

#define maxTexture2DArray maxTexture2DLayered

#if CUDART_VERSION >= 13000

#define ISOCTX_OLD_PROPERTIES(X)                            \
  X(clockRate, cudaDevAttrClockRate)                        \
  X(computeMode, cudaDevAttrComputeMode)                    \
  X(deviceOverlap, cudaDevAttrGpuOverlap)                   \
  X(kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout) \
  X(maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth) \
  X(memoryClockRate, cudaDevAttrMemoryClockRate)            \
  X(singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio)
#define ISOCTX_OLD_MEMBER(member, attribute) int member;
#define ISOCTX_OLD_QUERY(member, attribute) \
  if (status == cudaSuccess) status = cudaDeviceGetAttribute(&properties->member, attribute, device);

/* Today's structure, followed by those members. */
#ifdef __cplusplus
struct isoctx_old_properties : cudaDeviceProp {
  ISOCTX_OLD_PROPERTIES(ISOCTX_OLD_MEMBER)
};
#else
struct isoctx_old_properties {
  struct cudaDeviceProp; /* Needs -fms-extensions. */
  ISOCTX_OLD_PROPERTIES(ISOCTX_OLD_MEMBER)
};
__extension__ _Static_assert(sizeof(struct isoctx_old_properties) > sizeof(struct cudaDeviceProp),
                             "isoctx: compile C files with -fms-extensions");
#endif

static __inline__ cudaError_t isoctx_old_get_properties(struct isoctx_old_properties* properties,
                                                        int device) {
  cudaError_t status = cudaGetDeviceProperties((struct cudaDeviceProp*)properties, device);
  ISOCTX_OLD_PROPERTIES(ISOCTX_OLD_QUERY)
  return status;
}

static __inline__ cudaError_t isoctx_old_choose_device(int* device,
                                                       const struct isoctx_old_properties* wanted) {
  return cudaChooseDevice(device, (const struct cudaDeviceProp*)wanted);
}

#define cudaDeviceProp isoctx_old_properties
#define cudaGetDeviceProperties isoctx_old_get_properties
#define cudaChooseDevice isoctx_old_choose_device

#endif
