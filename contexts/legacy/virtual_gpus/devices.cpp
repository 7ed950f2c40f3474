// Stands in for the shared runtime's calls that name a device, and shows several where there is one. Each is
// device 0 to the runtime; the hooks keep their globals and default streams apart.

#include <cuda_runtime_api.h>

#include <initializer_list>

#include "interpose/objects.hpp"
#include "virtual_gpus/selection.hpp"

namespace {

using isoctx::virtual_gpus::count;
using isoctx::virtual_gpus::home_of;
using isoctx::virtual_gpus::selected;

/// Calls the runtime's own `name`. The arguments must have the types of its parameters.
#define ISOCTX_RUNTIME(name, ...)                                                    \
  [](auto... args) {                                                                 \
    static void* const entry = isoctx::hooks::find_in_loaded("libcudart.so", #name); \
    return reinterpret_cast<cudaError_t (*)(decltype(args)...)>(entry)(args...);     \
  }(__VA_ARGS__)

bool exists(int gpu) { return gpu >= 0 && gpu < count(); }

/// A number that the runtime refuses takes the place of a bad one, so that the last error is set as usual.
int real(int gpu) { return exists(gpu) ? 0 : -1; }

cudaError_t select_gpu(int gpu) {
  if (exists(gpu)) selected() = gpu;
  return ISOCTX_RUNTIME(cudaSetDevice, real(gpu));
}

cudaError_t wait_for(std::initializer_list<int> gpus) {
  const int current = selected();
  cudaError_t status = cudaSuccess;
  for (const int gpu : gpus) {
    if (status == cudaSuccess) status = select_gpu(gpu);
    if (status == cudaSuccess) status = ISOCTX_RUNTIME(cudaDeviceSynchronize);
  }
  select_gpu(current);
  return status;
}

/// A peer copy comes after the work of both devices and the current one, and before their later work.
cudaError_t copy_between(int to, int from, const auto& copy) {
  cudaError_t status = wait_for({to, from, selected()});
  if (status == cudaSuccess) status = copy();
  return status == cudaSuccess ? wait_for({selected()}) : status;
}

cudaMemcpy3DPeerParms on_real_device(cudaMemcpy3DPeerParms copy) {
  copy.dstDevice = real(copy.dstDevice);
  copy.srcDevice = real(copy.srcDevice);
  return copy;
}

cudaError_t set_peer_access(int peer, bool open) {
  if (!exists(peer) || peer == selected()) return select_gpu(-1);
  if (isoctx::virtual_gpus::exchange_peer_access(peer, open) != open) return cudaSuccess;
  return open ? cudaErrorPeerAccessAlreadyEnabled : cudaErrorPeerAccessNotEnabled;
}

/// Programs tell devices apart by the UUID, which has the same place in every toolkit's structure.
cudaError_t distinguish(cudaError_t status, cudaDeviceProp* properties, int gpu) {
  if (status == cudaSuccess) properties->uuid.bytes[sizeof(cudaUUID_t) - 1] ^= static_cast<char>(gpu);
  return status;
}

}  // namespace

#undef cudaGetDeviceProperties

// The runtime's headers name these parameters in their own way.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetDeviceCount(int* devices) {
  const cudaError_t status = ISOCTX_RUNTIME(cudaGetDeviceCount, devices);
  if (status == cudaSuccess) *devices = count();
  return status;
}

cudaError_t cudaSetDevice(int gpu) { return select_gpu(gpu); }

cudaError_t cudaGetDevice(int* gpu) {
  const cudaError_t status = ISOCTX_RUNTIME(cudaGetDevice, gpu);
  if (status == cudaSuccess) *gpu = selected();
  return status;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const cudaError_t status = ISOCTX_RUNTIME(cudaPointerGetAttributes, attributes, pointer);
  if (status == cudaSuccess && attributes->device == 0)
    attributes->device = home_of(pointer).value_or(selected());
  return status;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  return distinguish(ISOCTX_RUNTIME(cudaGetDeviceProperties, properties, real(gpu)), properties, gpu);
}

cudaError_t cudaGetDeviceProperties_v2(cudaDeviceProp* properties, int gpu) {
  return distinguish(ISOCTX_RUNTIME(cudaGetDeviceProperties_v2, properties, real(gpu)), properties, gpu);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int gpu) {
  return ISOCTX_RUNTIME(cudaDeviceGetAttribute, value, attribute, real(gpu));
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int gpu) {
  return ISOCTX_RUNTIME(cudaDeviceGetPCIBusId, id, length, real(gpu));
}

cudaError_t cudaInitDevice(int gpu, unsigned device_flags, unsigned flags) {
  return ISOCTX_RUNTIME(cudaInitDevice, real(gpu), device_flags, flags);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int gpu) {
  return ISOCTX_RUNTIME(cudaDeviceGetDefaultMemPool, pool, real(gpu));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int gpu) {
  return ISOCTX_RUNTIME(cudaDeviceGetMemPool, pool, real(gpu));
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int gpu, int peer) {
  const cudaError_t status = ISOCTX_RUNTIME(cudaDeviceCanAccessPeer, can, real(gpu), real(peer));
  if (status == cudaSuccess) *can = gpu != peer ? 1 : 0;
  return status;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) { return set_peer_access(peer, true); }

cudaError_t cudaDeviceDisablePeerAccess(int peer) { return set_peer_access(peer, false); }

cudaError_t cudaMemcpyPeer(void* to, int to_gpu, const void* from, int from_gpu, size_t bytes) {
  return copy_between(to_gpu, from_gpu,
                      [&] { return ISOCTX_RUNTIME(cudaMemcpy, to, from, bytes, cudaMemcpyDefault); });
}

// These have a second form for per-thread default streams.
#define ISOCTX_STREAM_CALLS(ds, sz)                                                                \
  cudaError_t cudaStreamGetDevice##sz(cudaStream_t stream, int* gpu) {                             \
    const cudaError_t status = ISOCTX_RUNTIME(cudaStreamGetDevice##sz, stream, gpu);               \
    if (status == cudaSuccess) *gpu = home_of(stream).value_or(selected());                        \
    return status;                                                                                 \
  }                                                                                                \
  cudaError_t cudaMemcpy3DPeer##ds(const cudaMemcpy3DPeerParms* given) {                           \
    const cudaMemcpy3DPeerParms copy = on_real_device(*given);                                     \
    return copy_between(given->dstDevice, given->srcDevice,                                        \
                        [&] { return ISOCTX_RUNTIME(cudaMemcpy3DPeer##ds, &copy); });              \
  }                                                                                                \
  cudaError_t cudaMemcpy3DPeerAsync##sz(const cudaMemcpy3DPeerParms* given, cudaStream_t stream) { \
    const cudaMemcpy3DPeerParms copy = on_real_device(*given);                                     \
    return ISOCTX_RUNTIME(cudaMemcpy3DPeerAsync##sz, &copy, stream);                               \
  }
ISOCTX_STREAM_CALLS(, )
ISOCTX_STREAM_CALLS(_ptds, _ptsz)

cudaError_t cudaMemcpyPeerAsync(void* to, int to_gpu, const void* from, int from_gpu, size_t bytes,
                                cudaStream_t stream) {
  if (!exists(to_gpu) || !exists(from_gpu)) return select_gpu(-1);
  return ISOCTX_RUNTIME(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, stream);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
