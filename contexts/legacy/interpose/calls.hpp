#pragma once

// The table of driver calls that a hook library can intercept.
//
// A row X(Name, suffix, version, per_thread) is the entry point cu<Name><suffix>, which cuGetProcAddress
// gives for "cu<Name>" from that CUDA version on. Its per-thread-stream form, if any, ends in `per_thread`.

#include <cuda.h>
#include <cudaTypedefs.h>

// Each toolkit's headers lack some of the signatures that the other's runtime asks for.
using PFN_cuCtxSynchronize_v13000 = CUresult (*)(CUcontext);
using PFN_cuDevicePrimaryCtxReset_v7000 = CUresult (*)(CUdevice);
using PFN_cuDevicePrimaryCtxSetFlags_v7000 = PFN_cuDevicePrimaryCtxSetFlags_v11000;
using PFN_cuEventElapsedTime_v12080 = PFN_cuEventElapsedTime_v2000;
using PFN_cuStreamBeginCapture_v10000 = CUresult (*)(CUstream);
using PFN_cuGraphInstantiate_v10000 = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*, size_t);
using PFN_cuGraphInstantiate_v11000 = PFN_cuGraphInstantiate_v10000;

#define ISOCTX_LOOKUP_CALLS(X) \
  X(GetProcAddress, , 11030, ) \
  X(GetProcAddress, _v2, 12000, )

#define ISOCTX_CONTEXT_CALLS(X)             \
  X(CtxDisablePeerAccess, , 4000, )         \
  X(CtxEnablePeerAccess, , 4000, )          \
  X(CtxGetCurrent, , 4000, )                \
  X(CtxPushCurrent, _v2, 4000, )            \
  X(CtxSetCurrent, , 4000, )                \
  X(CtxSetLimit, , 3010, )                  \
  X(CtxSynchronize, , 2000, )               \
  X(CtxSynchronize, _v2, 13000, )           \
  X(DevicePrimaryCtxReset, , 7000, )        \
  X(DevicePrimaryCtxReset, _v2, 11000, )    \
  X(DevicePrimaryCtxSetFlags, , 7000, )     \
  X(DevicePrimaryCtxSetFlags, _v2, 11000, ) \
  X(GetExportTable, , 3000, )

#define ISOCTX_CONTEXT_LIFE_CALLS(X) \
  X(CtxCreate, _v2, 3020, )          \
  X(CtxCreate, _v3, 11040, )         \
  X(CtxCreate, _v4, 12050, )         \
  X(CtxDestroy, _v2, 4000, )         \
  X(DevicePrimaryCtxRetain, , 7000, )

#define ISOCTX_LIBRARY_CALLS(X)         \
  X(KernelGetFunction, , 12000, )       \
  X(LibraryEnumerateKernels, , 12040, ) \
  X(LibraryGetGlobal, , 12000, )        \
  X(LibraryGetKernel, , 12000, )        \
  X(LibraryGetManaged, , 12000, )       \
  X(LibraryGetModule, , 12000, )        \
  X(LibraryLoadData, , 12000, )         \
  X(LibraryLoadFromFile, , 12000, )     \
  X(LibraryUnload, , 12000, )           \
  X(ModuleGetFunction, , 2000, )        \
  X(ModuleGetGlobal, _v2, 3020, )       \
  X(ModuleLoad, , 2000, )               \
  X(ModuleLoadData, , 2000, )           \
  X(ModuleLoadDataEx, , 2010, )         \
  X(ModuleLoadFatBinary, , 2000, )      \
  X(ModuleUnload, , 2000, )

#define ISOCTX_LAUNCH_CALLS(X)              \
  X(LaunchCooperativeKernel, , 9000, _ptsz) \
  X(LaunchKernel, , 4000, _ptsz)            \
  X(LaunchKernelEx, , 11060, _ptsz)

#define ISOCTX_KERNEL_ATTRIBUTE_CALLS(X) \
  X(KernelGetAttribute, , 12000, )       \
  X(KernelSetAttribute, , 12000, )       \
  X(KernelSetCacheConfig, , 12000, )

// These take a CUfunction, for which the runtime may pass a CUkernel.
#define ISOCTX_FUNCTION_CALLS(X)                                  \
  X(FuncGetAttribute, , 2020, )                                   \
  X(FuncSetAttribute, , 9000, )                                   \
  X(FuncSetCacheConfig, , 3000, )                                 \
  X(OccupancyAvailableDynamicSMemPerBlock, , 10020, )             \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, , 6050, )          \
  X(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, , 7000, ) \
  X(OccupancyMaxActiveClusters, , 11070, )                        \
  X(OccupancyMaxPotentialClusterSize, , 11070, )

#define ISOCTX_GRAPH_NODE_CALLS(X)              \
  X(GraphAddKernelNode, _v2, 12000, )           \
  X(GraphAddNode, , 12020, )                    \
  X(GraphAddNode, _v2, 12030, )                 \
  X(GraphExecKernelNodeSetParams, _v2, 12000, ) \
  X(GraphExecNodeSetParams, , 12020, )          \
  X(GraphKernelNodeGetParams, _v2, 12000, )     \
  X(GraphKernelNodeSetParams, _v2, 12000, )     \
  X(GraphNodeSetParams, , 12020, )

// These put the nodes of one graph into another.
#define ISOCTX_GRAPH_MERGING_CALLS(X)            \
  X(GraphAddChildGraphNode, , 10000, )           \
  X(GraphExecChildGraphNodeSetParams, , 11010, ) \
  X(GraphExecUpdate, _v2, 12000, )

#define ISOCTX_GRAPH_CALLS(X)                   \
  X(GraphClone, , 10000, )                      \
  X(GraphCreate, , 10000, )                     \
  X(GraphDestroy, , 10000, )                    \
  X(GraphExecDestroy, , 10000, )                \
  X(GraphInstantiate, , 10000, )                \
  X(GraphInstantiate, _v2, 11000, )             \
  X(GraphInstantiateWithFlags, , 11040, )       \
  X(GraphInstantiateWithParams, , 12000, _ptsz) \
  X(GraphLaunch, , 10000, _ptsz)                \
  X(StreamBeginCapture, , 10000, _ptsz)         \
  X(StreamBeginCapture, _v2, 10010, _ptsz)      \
  X(StreamBeginCaptureToGraph, , 12030, _ptsz)  \
  X(StreamEndCapture, , 10000, _ptsz)

#define ISOCTX_MEMORY_CALLS(X)             \
  X(Array3DCreate, _v2, 3020, )            \
  X(ArrayCreate, _v2, 3020, )              \
  X(ArrayDestroy, , 2000, )                \
  X(MemAlloc, _v2, 3020, )                 \
  X(MemAllocAsync, , 11020, _ptsz)         \
  X(MemAllocFromPoolAsync, , 11020, _ptsz) \
  X(MemAllocHost, _v2, 3020, )             \
  X(MemAllocManaged, , 6000, )             \
  X(MemAllocPitch, _v2, 3020, )            \
  X(MemFree, _v2, 3020, )                  \
  X(MemFreeAsync, , 11020, _ptsz)          \
  X(MemFreeHost, , 2000, )                 \
  X(MemGetInfo, _v2, 3020, )               \
  X(MemHostAlloc, , 2020, )                \
  X(MemHostRegister, _v2, 6050, )          \
  X(MemHostUnregister, , 4000, )

// Copies and fills on the default stream. Each has a twin, <Name>Async, that takes a stream as well.
#define ISOCTX_BLOCKING_COPY_CALLS(X) \
  X(Memcpy, , 4000, _ptds)            \
  X(Memcpy2D, _v2, 3020, _ptds)       \
  X(Memcpy3D, _v2, 3020, _ptds)       \
  X(Memcpy3DPeer, , 4000, _ptds)      \
  X(MemcpyAtoH, _v2, 3020, _ptds)     \
  X(MemcpyDtoH, _v2, 3020, _ptds)     \
  X(MemcpyHtoA, _v2, 3020, _ptds)     \
  X(MemcpyHtoD, _v2, 3020, _ptds)     \
  X(MemcpyPeer, , 4000, _ptds)

// The same, but the host does not wait for them unless they write pinned memory.
#define ISOCTX_DEVICE_COPY_CALLS(X) \
  X(MemcpyDtoD, _v2, 3020, _ptds)   \
  X(MemsetD16, _v2, 3020, _ptds)    \
  X(MemsetD2D16, _v2, 3020, _ptds)  \
  X(MemsetD2D32, _v2, 3020, _ptds)  \
  X(MemsetD2D8, _v2, 3020, _ptds)   \
  X(MemsetD32, _v2, 3020, _ptds)    \
  X(MemsetD8, _v2, 3020, _ptds)

// Copies on the default stream that have no twin of their own name.
#define ISOCTX_LONE_COPY_CALLS(X)        \
  X(Memcpy2DUnaligned, _v2, 3020, _ptds) \
  X(MemcpyAtoA, _v2, 3020, _ptds)        \
  X(MemcpyAtoD, _v2, 3020, _ptds)        \
  X(MemcpyDtoA, _v2, 3020, _ptds)

#define ISOCTX_DEFAULT_STREAM_COPY_CALLS(X) \
  ISOCTX_BLOCKING_COPY_CALLS(X) ISOCTX_DEVICE_COPY_CALLS(X) ISOCTX_LONE_COPY_CALLS(X)

#define ISOCTX_ASYNC_COPY_CALLS(X)     \
  X(Memcpy2DAsync, _v2, 3020, _ptsz)   \
  X(Memcpy3DAsync, _v2, 3020, _ptsz)   \
  X(Memcpy3DPeerAsync, , 4000, _ptsz)  \
  X(MemcpyAsync, , 4000, _ptsz)        \
  X(MemcpyAtoHAsync, _v2, 3020, _ptsz) \
  X(MemcpyDtoDAsync, _v2, 3020, _ptsz) \
  X(MemcpyDtoHAsync, _v2, 3020, _ptsz) \
  X(MemcpyHtoAAsync, _v2, 3020, _ptsz) \
  X(MemcpyHtoDAsync, _v2, 3020, _ptsz) \
  X(MemcpyPeerAsync, , 4000, _ptsz)    \
  X(MemsetD16Async, , 3020, _ptsz)     \
  X(MemsetD2D16Async, , 3020, _ptsz)   \
  X(MemsetD2D32Async, , 3020, _ptsz)   \
  X(MemsetD2D8Async, , 3020, _ptsz)    \
  X(MemsetD32Async, , 3020, _ptsz)     \
  X(MemsetD8Async, , 3020, _ptsz)

#if CUDA_VERSION >= 13000
#define ISOCTX_BATCH_CALLS(X)                        \
  X(MemBatchDecompressAsync, , 12060, _ptsz)         \
  X(MemDiscardAndPrefetchBatchAsync, , 13000, _ptsz) \
  X(MemDiscardBatchAsync, , 13000, _ptsz)            \
  X(MemPrefetchBatchAsync, , 13000, _ptsz)           \
  X(Memcpy3DBatchAsync, , 12080, _ptsz)              \
  X(Memcpy3DBatchAsync, _v2, 13000, _ptsz)           \
  X(MemcpyBatchAsync, , 12080, _ptsz)                \
  X(MemcpyBatchAsync, _v2, 13000, _ptsz)
#else
#define ISOCTX_BATCH_CALLS(X)
#endif

// Every other call that queues work on a stream.
#define ISOCTX_QUEUE_CALLS(X)                      \
  ISOCTX_BATCH_CALLS(X)                            \
  X(EventRecord, , 2000, _ptsz)                    \
  X(EventRecordWithFlags, , 11010, _ptsz)          \
  X(GraphUpload, , 11010, _ptsz)                   \
  X(GraphicsMapResources, , 3000, _ptsz)           \
  X(GraphicsUnmapResources, , 3000, _ptsz)         \
  X(LaunchHostFunc, , 10000, _ptsz)                \
  X(MemMapArrayAsync, , 11010, _ptsz)              \
  X(MemPrefetchAsync, , 8000, _ptsz)               \
  X(MemPrefetchAsync, _v2, 12020, _ptsz)           \
  X(SignalExternalSemaphoresAsync, , 10000, _ptsz) \
  X(StreamAddCallback, , 5000, _ptsz)              \
  X(StreamAttachMemAsync, , 6000, _ptsz)           \
  X(StreamBatchMemOp, , 8000, _ptsz)               \
  X(StreamBatchMemOp, _v2, 11070, _ptsz)           \
  X(StreamWaitEvent, , 3020, _ptsz)                \
  X(StreamWaitValue32, , 8000, _ptsz)              \
  X(StreamWaitValue32, _v2, 11070, _ptsz)          \
  X(StreamWaitValue64, , 9000, _ptsz)              \
  X(StreamWaitValue64, _v2, 11070, _ptsz)          \
  X(StreamWriteValue32, , 8000, _ptsz)             \
  X(StreamWriteValue32, _v2, 11070, _ptsz)         \
  X(StreamWriteValue64, , 9000, _ptsz)             \
  X(StreamWriteValue64, _v2, 11070, _ptsz)         \
  X(WaitExternalSemaphoresAsync, , 10000, _ptsz)

// These name a stream or an event but queue nothing.
#define ISOCTX_INQUIRY_CALLS(X)                      \
  X(EventElapsedTime, , 2000, )                      \
  X(EventElapsedTime, _v2, 12080, )                  \
  X(EventQuery, , 2000, )                            \
  X(EventSynchronize, , 2000, )                      \
  X(StreamCopyAttributes, , 11000, _ptsz)            \
  X(StreamGetAttribute, , 11000, _ptsz)              \
  X(StreamGetCaptureInfo, , 10010, _ptsz)            \
  X(StreamGetCaptureInfo, _v2, 11030, _ptsz)         \
  X(StreamGetCaptureInfo, _v3, 12030, _ptsz)         \
  X(StreamGetId, , 12000, _ptsz)                     \
  X(StreamIsCapturing, , 10000, _ptsz)               \
  X(StreamSetAttribute, , 11000, _ptsz)              \
  X(StreamUpdateCaptureDependencies, , 11030, _ptsz) \
  X(StreamUpdateCaptureDependencies, _v2, 12030, _ptsz)

#define ISOCTX_STREAM_CALLS(X)          \
  X(EventCreate, , 2000, )              \
  X(EventDestroy, _v2, 4000, )          \
  X(StreamCreate, , 2000, )             \
  X(StreamCreateWithPriority, , 5050, ) \
  X(StreamDestroy, _v2, 4000, )         \
  X(StreamQuery, , 2000, _ptsz)         \
  X(StreamSynchronize, , 2000, _ptsz)

// Calls that hooks make, but do not intercept.
#define ISOCTX_HELPER_CALLS(X)        \
  X(CtxGetLimit, , 3010, )            \
  X(CtxRecordEvent, , 12050, )        \
  X(CtxSetFlags, , 12010, )           \
  X(FuncGetName, , 12030, )           \
  X(FuncGetParamInfo, , 12040, )      \
  X(LibraryGetKernelCount, , 12040, ) \
  X(MemAddressFree, , 10020, )        \
  X(MemAddressReserve, , 10020, )     \
  X(PointerGetAttribute, , 4000, )    \
  X(StreamGetFlags, , 5050, )

#define ISOCTX_ALL_CALLS(X)        \
  ISOCTX_LOOKUP_CALLS(X)           \
  ISOCTX_CONTEXT_CALLS(X)          \
  ISOCTX_CONTEXT_LIFE_CALLS(X)     \
  ISOCTX_LIBRARY_CALLS(X)          \
  ISOCTX_LAUNCH_CALLS(X)           \
  ISOCTX_KERNEL_ATTRIBUTE_CALLS(X) \
  ISOCTX_FUNCTION_CALLS(X)         \
  ISOCTX_GRAPH_NODE_CALLS(X)       \
  ISOCTX_GRAPH_MERGING_CALLS(X)    \
  ISOCTX_GRAPH_CALLS(X)            \
  ISOCTX_MEMORY_CALLS(X)           \
  ISOCTX_BLOCKING_COPY_CALLS(X)    \
  ISOCTX_DEVICE_COPY_CALLS(X)      \
  ISOCTX_LONE_COPY_CALLS(X)        \
  ISOCTX_ASYNC_COPY_CALLS(X)       \
  ISOCTX_QUEUE_CALLS(X)            \
  ISOCTX_INQUIRY_CALLS(X)          \
  ISOCTX_STREAM_CALLS(X)           \
  ISOCTX_HELPER_CALLS(X)

/// A type for each row: `cu::MemFree_v2` stands for cuMemFree_v2.
namespace isoctx::hooks::cu {

#define ISOCTX_DESCRIBE(Name, suffix, since, per_thread) \
  struct Name##suffix {                                  \
    using Function = PFN_cu##Name##_v##since;            \
    static constexpr const char* name = "cu" #Name;      \
    static constexpr int version = since;                \
  };
ISOCTX_ALL_CALLS(ISOCTX_DESCRIBE)
#undef ISOCTX_DESCRIBE

}  // namespace isoctx::hooks::cu
