/* Device variables and kernels named by a string. */
#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What today's runtime should be given for the argument that is stored at `argument`. That may be a device
 * variable that holds a `char*`, the address of a device variable or kernel, or the name of one in this
 * program or shared library. A name that fits none, or several, is reported on standard error, and gives an
 * address that the runtime refuses. Thread-safe. */
const void* isoctx_old_symbol(const char* const* argument);

#ifdef __cplusplus
}
#endif

#define ISOCTX_OLD_FORWARD(function, parameters, call)                       \
  static __inline__ cudaError_t function parameters {                        \
    const void* const symbol = isoctx_old_symbol((const char* const*)&name); \
    return call;                                                             \
  }

/* clang-format off */
#define ISOCTX_OLD_CALLS_BY_NAME(Name, AS, OR) \
  ISOCTX_OLD_FORWARD(AS(cudaMemcpyToSymbol), \
      (Name name, const void* from, size_t bytes, size_t offset OR(0), \
       enum cudaMemcpyKind kind OR(cudaMemcpyHostToDevice)), \
      cudaMemcpyToSymbol(symbol, from, bytes, offset, kind)) \
  ISOCTX_OLD_FORWARD(AS(cudaMemcpyFromSymbol), \
      (void* to, Name name, size_t bytes, size_t offset OR(0), \
       enum cudaMemcpyKind kind OR(cudaMemcpyDeviceToHost)), \
      cudaMemcpyFromSymbol(to, symbol, bytes, offset, kind)) \
  ISOCTX_OLD_FORWARD(AS(cudaMemcpyToSymbolAsync), \
      (Name name, const void* from, size_t bytes, size_t offset OR(0), \
       enum cudaMemcpyKind kind OR(cudaMemcpyHostToDevice), cudaStream_t stream OR(0)), \
      cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream)) \
  ISOCTX_OLD_FORWARD(AS(cudaMemcpyFromSymbolAsync), \
      (void* to, Name name, size_t bytes, size_t offset OR(0), \
       enum cudaMemcpyKind kind OR(cudaMemcpyDeviceToHost), cudaStream_t stream OR(0)), \
      cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream)) \
  ISOCTX_OLD_FORWARD(AS(cudaGetSymbolAddress), (void** address, Name name), \
      cudaGetSymbolAddress(address, symbol)) \
  ISOCTX_OLD_FORWARD(AS(cudaGetSymbolSize), (size_t* bytes, Name name), \
      cudaGetSymbolSize(bytes, symbol)) \
  ISOCTX_OLD_FORWARD(AS(cudaFuncGetAttributes), (struct cudaFuncAttributes* attributes, Name name), \
      cudaFuncGetAttributes(attributes, symbol)) \
  ISOCTX_OLD_FORWARD(AS(cudaFuncSetCacheConfig), (Name name, enum cudaFuncCache cache), \
      cudaFuncSetCacheConfig(symbol, cache))
/* clang-format on */

#ifdef __cplusplus

/* Overloads, which beat the toolkit's templates for strings alone. They take a reference, by which a device
 * variable of type `char*` is told from a host variable that points to a name. */
#define ISOCTX_OLD_OVERLOAD(call) call
#define ISOCTX_OLD_DEFAULT(value) = value
ISOCTX_OLD_CALLS_BY_NAME(const char* const&, ISOCTX_OLD_OVERLOAD, ISOCTX_OLD_DEFAULT)
ISOCTX_OLD_CALLS_BY_NAME(char* const&, ISOCTX_OLD_OVERLOAD, ISOCTX_OLD_DEFAULT)

#else

#define ISOCTX_OLD_RENAMED(call) isoctx_old_##call
#define ISOCTX_OLD_NO_DEFAULT(value)
ISOCTX_OLD_CALLS_BY_NAME(const char*, ISOCTX_OLD_RENAMED, ISOCTX_OLD_NO_DEFAULT)

/* These four are macros already if the default stream is per thread. */
#undef cudaMemcpyToSymbol
#undef cudaMemcpyFromSymbol
#undef cudaMemcpyToSymbolAsync
#undef cudaMemcpyFromSymbolAsync
#define cudaMemcpyToSymbol isoctx_old_cudaMemcpyToSymbol
#define cudaMemcpyFromSymbol isoctx_old_cudaMemcpyFromSymbol
#define cudaMemcpyToSymbolAsync isoctx_old_cudaMemcpyToSymbolAsync
#define cudaMemcpyFromSymbolAsync isoctx_old_cudaMemcpyFromSymbolAsync
#define cudaGetSymbolAddress isoctx_old_cudaGetSymbolAddress
#define cudaGetSymbolSize isoctx_old_cudaGetSymbolSize
#define cudaFuncGetAttributes isoctx_old_cudaFuncGetAttributes
#define cudaFuncSetCacheConfig isoctx_old_cudaFuncSetCacheConfig

#endif
