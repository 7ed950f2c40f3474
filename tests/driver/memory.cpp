#include <cstdlib>
#include <cstring>
#include <ranges>
#include <span>

#include "calls.hpp"
#include "machine.hpp"

namespace simulated {
namespace {

using isoctx::detail::address;
using isoctx::detail::pointer;

CUdeviceptr allocate(std::size_t bytes, CUmemorytype type, CUcontext context) {
  require(bytes != 0, CUDA_ERROR_INVALID_VALUE);
  require(bytes < device_bytes, CUDA_ERROR_OUT_OF_MEMORY);
  return machine()
      .allocations.emplace(address(std::malloc(bytes)), Allocation{bytes, type, context, current().device})
      .first->first;
}

void require_allocated(CUdeviceptr start) {
  if (!machine().allocations.contains(start)) ++machine().misuses;
  require(machine().allocations.contains(start), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace

void release(CUdeviceptr start) {
  require_allocated(start);
  machine().allocations.erase(start);
  std::free(pointer(start));
}

void MemAlloc(CUdeviceptr* start, std::size_t bytes) {
  *start = allocate(bytes, CU_MEMORYTYPE_DEVICE, &current());
}

void MemFree(CUdeviceptr start) {
  if (start == 0) return;
  wait(end_of(&current()));
  release(start);
}

void MemHostAlloc(void** start, std::size_t bytes, unsigned /*flags*/) {
  *start = pointer(allocate(bytes, CU_MEMORYTYPE_HOST, &current()));
}

void MemFreeHost(void* start) { MemFree(address(start)); }

void MemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = device_bytes;
  for (const CUctx_st* context : machine().contexts.all() | std::views::keys) {
    if (context->id != 0 && context->device == current().device) *free -= context_bytes;
  }
  for (const Allocation& allocation : machine().allocations | std::views::values) {
    if (allocation.type == CU_MEMORYTYPE_DEVICE) *free -= allocation.bytes;
  }
}

void MemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* /*properties*/) {
  *pool = machine().pools.add();
}
void MemPoolDestroy(CUmemoryPool pool) { machine().pools.remove(pool); }
void MemPoolTrimTo(CUmemoryPool pool, std::size_t /*kept_bytes*/) { machine().pools[pool]; }
void MemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute /*which*/, void* /*value*/) {
  machine().pools[pool];
}

void MemAllocFromPoolAsync(CUdeviceptr* start, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
  machine().pools[pool];
  stream_of(stream);
  *start = allocate(bytes, CU_MEMORYTYPE_DEVICE, nullptr);
}

void MemFreeAsync(CUdeviceptr start, CUstream stream) {
  require_allocated(start);
  enqueue(stream, [start] { std::free(pointer(start)); });
  machine().allocations.erase(start);
}

void MemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  enqueue(stream, [=] { std::memcpy(pointer(to), pointer(from), bytes); });
}

void MemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                     std::size_t bytes, CUstream stream) {
  machine().contexts[to_context];
  machine().contexts[from_context];
  MemcpyAsync(to, from, bytes, stream);
}

void MemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  MemcpyAsync(address(to), from, bytes, stream);
}

void MemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  MemcpyAsync(to, address(from), bytes, stream);
}

void MemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  MemcpyDtoHAsync(to, from, bytes, nullptr);
  StreamSynchronize(nullptr);
}

void MemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  MemcpyHtoDAsync(to, from, bytes, nullptr);
  StreamSynchronize(nullptr);
}

void MemsetD8Async(CUdeviceptr start, unsigned char value, std::size_t bytes, CUstream stream) {
  enqueue(stream, [=] { std::memset(pointer(start), value, bytes); });
}

void PointerGetAttributes(unsigned count, CUpointer_attribute* asked, void** answers, CUdeviceptr inside) {
  auto found = machine().allocations.upper_bound(inside);
  if (found == machine().allocations.begin()) return;
  const auto& [start, allocation] = *--found;
  if (inside >= start + allocation.bytes) return;
  for (unsigned i = 0; i < count; ++i) {
    const auto answer = [&](auto value) {
      std::memcpy(answers[i], &value, sizeof value);  // NOLINT(*-sizeof-*)
    };
    if (asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) answer(allocation.type);
    if (asked[i] == CU_POINTER_ATTRIBUTE_CONTEXT) answer(allocation.context);
    if (asked[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) answer(allocation.device);
    if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) answer(start);
    if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) answer(allocation.bytes);
  }
}

}  // namespace simulated
