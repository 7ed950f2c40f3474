// Stands in for the calls that make, end and bind the handles of shared math libraries.

#include <cuda.h>

#include "audit/probe/contexts.hpp"
#include "interpose/objects.hpp"

// Handles are pointers and statuses are ints in all these libraries, so their headers are not needed.
#define ISOCTX_STAND_IN(file, name, parameters, arguments, note)                           \
  extern "C" int name parameters {                                                         \
    static const auto real =                                                               \
        reinterpret_cast<decltype(&(name))>(isoctx::hooks::find_in_loaded(file, #name));   \
    const int status = real arguments;                                                     \
    if (status == 0 && !isoctx::hooks::object_at(__builtin_return_address(0)).is_vendor()) \
      isoctx::audit::note;                                                                 \
    return status;                                                                         \
  }

#define ISOCTX_WATCH_HANDLES(file, noun, create, destroy, set_stream)                           \
  ISOCTX_STAND_IN(file, create, (void** handle), (handle), note_handle_made(noun))              \
  ISOCTX_STAND_IN(file, destroy, (void* handle), (handle), note_handle_destroyed(noun, handle)) \
  ISOCTX_STAND_IN(file, set_stream, (void* handle, CUstream stream), (handle, stream),          \
                  note_handle_stream(noun, handle, stream))

ISOCTX_WATCH_HANDLES("libcublas.", "cuBLAS handle", cublasCreate_v2, cublasDestroy_v2, cublasSetStream_v2)
ISOCTX_WATCH_HANDLES("libcusparse.", "cuSPARSE handle", cusparseCreate, cusparseDestroy, cusparseSetStream)
ISOCTX_WATCH_HANDLES("libcusolver.", "cuSOLVER handle", cusolverDnCreate, cusolverDnDestroy,
                     cusolverDnSetStream)
