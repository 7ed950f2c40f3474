/* Calls that have only changed their name or their arguments. */
#pragma once
#pragma GCC system_header

#include <cuda.h>
#include <cuda_runtime.h>

/* These act on the calling thread alone only under a model that isolates threads. */
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig

#if CUDA_VERSION >= 13000
/* These converted a value for cards without double precision. */
#define cudaSetDoubleForDevice(value) ((void)(value), cudaSuccess)
#define cudaSetDoubleForHost(value) ((void)(value), cudaSuccess)

/* cuda.h turns cuCtxCreate into this name. Both the three- and the four-argument form work. */
#define cuCtxCreate_v4(...) \
  ISOCTX_OLD_FIFTH(__VA_ARGS__, cuCtxCreate_v4, isoctx_old_create_context, ~)(__VA_ARGS__)
#define ISOCTX_OLD_FIFTH(a, b, c, d, e, ...) e

static __inline__ CUresult isoctx_old_create_context(CUcontext* context, unsigned flags, CUdevice device) {
  return (cuCtxCreate_v4)(context, NULL, flags, device);
}
#endif
