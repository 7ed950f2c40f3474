// Allocations. In a compartment a free waits for the domain's work alone; the block is then kept until no
// neighbour is busy, or handed to the next allocation of its size.

#include <dlfcn.h>

#include <isoctx/activation.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>

#include "hooks/dispatch.hpp"
#include "run_options.hpp"

namespace isoctx::hooks {
inline namespace handlers {

template <class Id>
detail::Neighbourhood& neighbourhood_of(const Hosted<Id>& call) {
  return call.domain().native().neighbourhood();
}

template <class Id, class Pointer>
CUresult reuse_or_allocate(const Hosted<Id>& call, Kind kind, Pointer* result, std::size_t bytes,
                           auto... flags) {
  if (result == nullptr || bytes == 0) return call(result, bytes, flags...);
  Resource block{kind, nullptr, bytes, (0U + ... + flags)};
  block.handle = neighbourhood_of(call).reuse(block.remains());
  *result = reinterpret_cast<Pointer>(block.handle);
  return call.record(block.handle != nullptr ? CUDA_SUCCESS : call(result, bytes, flags...), [&] {
    block.handle = reinterpret_cast<void*>(*result);  // NOLINT(performance-no-int-to-ptr)
    return block;
  });
}

CUresult on(const Hosted<cu::MemAlloc_v2>& call, CUdeviceptr* result, std::size_t bytes) {
  return reuse_or_allocate(call, Kind::device_memory, result, bytes);
}

template <OneOf<cu::MemAllocHost_v2, cu::MemHostAlloc> Id>
CUresult on(const Hosted<Id>& call, void** result, std::size_t bytes, auto... flags) {
  return reuse_or_allocate(call, Kind::pinned_memory, result, bytes, flags...);
}

CUresult on(const Hosted<cu::MemAllocPitch_v2>& call, CUdeviceptr* result, std::size_t* pitch,
            std::size_t width, std::size_t height, unsigned element_bytes) {
  return call.record(call(result, pitch, width, height, element_bytes), [&] {
    return Resource{Kind::device_memory, detail::pointer(*result), *pitch * height};
  });
}

template <OneOf<cu::MemAllocManaged, cu::MemAllocAsync, cu::MemAllocFromPoolAsync> Id>
CUresult on(const Hosted<Id>& call, CUdeviceptr* result, std::size_t bytes, auto... rest) {
  const CUresult status = call(result, bytes, rest...);
  constexpr bool pooled = !std::same_as<Id, cu::MemAllocManaged>;
  if constexpr (pooled) {
    if (detail::capturing(std::get<CUstream>(std::tuple{rest...}))) return status;  // The graph owns it.
  }
  return call.record(status, [&] {
    return Resource{Kind::device_memory, detail::pointer(*result), bytes, Resource::unique, pooled};
  });
}

template <OneOf<cu::ArrayCreate_v2, cu::Array3DCreate_v2> Id>
CUresult on(const Hosted<Id>& call, CUarray* array, const auto* description) {
  return call.record(call(array, description), [&] { return Resource{Kind::array, *array}; });
}

CUresult on(const Hosted<cu::MemHostRegister_v2>& call, void* memory, std::size_t bytes, unsigned flags) {
  return call.record(call(memory, bytes, flags), [&] { return Resource{Kind::registration, memory}; });
}

CUresult on(const Call<cu::MemHostUnregister>& call, void* memory) {
  const auto holding = ledger().remove(Kind::registration, memory);  // It may be all that keeps its context.
  const CUresult status = call(memory);
  return graveyard().has(Kind::registration, memory) ? CUDA_SUCCESS : status;
}

/// Whether the program has freed this already, though the driver has not heard of it yet.
bool is_deferred(const void* handle) {
  CUcontext context = nullptr;
  if (detail::loaded_driver() != nullptr) direct<cu::CtxGetCurrent>(&context);
  const auto native = context != nullptr ? detail::NativeContext::find(context) : nullptr;
  return native && native->neighbourhood().holds(handle);
}

template <class Id>
CUresult release(const Call<Id>& call, Kind kind, auto handle) {
  Tenant* tenant = current_tenant();
  const auto* address = reinterpret_cast<const void*>(handle);  // NOLINT(performance-no-int-to-ptr)
  if (is_deferred(address)) return graveyard().has(kind, address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  auto holding = tenant != nullptr ? ledger().find(address) : std::nullopt;
  if (!holding || holding->kind != kind || holding->handle != address)
    return pass_release(call, kind, handle);

  Domain& domain = tenant->domain();
  domain.synchronize();
  const auto owner = holding->owner.lock();
  if (domain.compartment() == nullptr || (owner && owner->get() != domain.get())) {
    return pass_release(call, kind, handle);
  }
  if (!ledger().remove(kind, address)) return CUDA_ERROR_INVALID_VALUE;
  // Its owner may still have work queued on it, which only the real free will wait for.
  if (holding->owner_id != domain.id()) holding->flags = Resource::unique;
  holding->release(domain);
  domain.native().neighbourhood().release_if_quiet();
  return CUDA_SUCCESS;
}

CUresult on(const Call<cu::MemFree_v2>& call, CUdeviceptr memory) {
  return release(call, Kind::device_memory, memory);
}

CUresult on(const Call<cu::MemFreeHost>& call, void* memory) {
  return release(call, Kind::pinned_memory, memory);
}

CUresult on(const Call<cu::ArrayDestroy>& call, CUarray array) { return release(call, Kind::array, array); }

CUresult on(const Call<cu::MemFreeAsync>& call, CUdeviceptr memory, CUstream stream) {
  return pass_release(call, Kind::device_memory, memory, stream);
}

CUresult on(const Hosted<cu::MemGetInfo_v2>& call, std::size_t* free, std::size_t* total) {
  neighbourhood_of(call).release_if_quiet();
  const CUresult status = call(free, total);
  if (status == CUDA_SUCCESS && free != nullptr) {
    *free += neighbourhood_of(call).deferred_bytes(Resource{Kind::device_memory, nullptr}.remains().release);
  }
  return status;
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_MEMORY_CALLS(ISOCTX_HOOK)

/// Unlike all else that cuBLAS allocates, this is the calling thread's own.
extern "C" [[gnu::visibility("default")]] int cublasAlloc(int count, int element_bytes, void** memory) {
  namespace hooks = isoctx::hooks;
  void* real = dlsym(RTLD_NEXT, "cublasAlloc");
  // A plug-in may have brought cuBLAS along, or hold it itself.
  if (real == nullptr)
    real = hooks::find_in_loaded(hooks::object_at(__builtin_return_address(0)).file_name(), "cublasAlloc");
  const int status = reinterpret_cast<decltype(&cublasAlloc)>(real)(count, element_bytes, memory);
  const auto holding = status == 0 ? hooks::ledger().find(*memory) : std::nullopt;
  if (const auto owner = holding ? holding->owner.lock() : nullptr)
    hooks::ledger().add(*owner, *holding, false);
  return status;
}
