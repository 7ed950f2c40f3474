#include <fmt/core.h>

#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/partition.hpp>
#include <limits>
#include <map>
#include <mutex>

#include "handle_pool.hpp"
#include "pinned_cache.hpp"

namespace isoctx::detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::uint64_t, std::weak_ptr<NativeContext>> by_id;
};

Registry& registry() { return immortal<Registry>(); }

std::uint64_t id_of(CUcontext context) {
  unsigned long long id = 0;
  driver().CtxGetId(context, &id);
  return id;
}

CUmemoryPool make_pool(const Device& device) {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device.ordinal;
  CUmemoryPool created = nullptr;
  driver().MemPoolCreate(&created, &properties);
  std::unique_ptr<CUmemPoolHandle_st, CUresult (*)(CUmemoryPool)> pool{created,
                                                                       driver().MemPoolDestroy.unchecked};

  cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
  driver().MemPoolSetAttribute(created, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all);
  // Otherwise one thread's allocation may be made to wait for the kernels before another's free.
  int forbidden = 0;
  driver().MemPoolSetAttribute(created, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &forbidden);
  return pool.release();
}

}  // namespace

std::shared_ptr<NativeContext> NativeContext::primary(const Device& device) {
  CUcontext context = nullptr;
  driver().DevicePrimaryCtxRetain(&context, device.handle);
  const auto release = [&device](CUcontext /*context*/) {
    clean_up("release the primary context", [&] { driver().DevicePrimaryCtxRelease(device.handle); });
  };
  return find_or_add({context, release}, device);
}

std::shared_ptr<NativeContext> NativeContext::create(const Device& device) {
  CUcontext context = nullptr;
  CUctxCreateParams plain{};
  driver().CtxCreate(&context, &plain, CU_CTX_SCHED_AUTO, device.handle);
  Handle handle{context, [](CUcontext created) {
                  clean_up("destroy a context", [&] { driver().CtxDestroy(created); });
                }};
  driver().CtxPopCurrent(&context);
  auto native = find_or_add(std::move(handle), device);
  native->created_ = true;
  return native;
}

std::shared_ptr<NativeContext> NativeContext::borrow(CUcontext context) {
  if (context == nullptr) throw InvalidArgument{"a null CUcontext is not a context"};
  const Device& device = device_of(context);
  // Others may come to share a borrowed primary context, so it is retained like any.
  unsigned flags = 0;
  int active = 0;
  driver().DevicePrimaryCtxGetState(device.handle, &flags, &active);
  if (active != 0) {
    if (auto retained = primary(device); retained->get() == context) return retained;
  }
  return find_or_add({context, [](CUcontext /*context*/) {}}, device);
}

std::shared_ptr<NativeContext> NativeContext::find(CUcontext context) {
  unsigned long long id = 0;
  if (driver().CtxGetId.unchecked(context, &id) != CUDA_SUCCESS) return nullptr;
  auto& [mutex, by_id] = registry();
  const std::scoped_lock lock{mutex};
  const auto known = by_id.find(id);
  return known != by_id.end() ? known->second.lock() : nullptr;
}

std::shared_ptr<NativeContext> NativeContext::find_or_add(Handle handle, const Device& device) {
  auto& [mutex, by_id] = registry();
  const std::scoped_lock lock{mutex};
  std::erase_if(by_id, [](const auto& entry) { return entry.second.expired(); });
  auto& known = by_id[id_of(handle.get())];
  auto native = known.lock();
  if (!native) known = native = std::shared_ptr<NativeContext>{new NativeContext{std::move(handle), device}};
  return native;
}

NativeContext::NativeContext(Handle handle, const Device& device)
    : handle_{std::move(handle)},
      id_{id_of(get())},
      device_{device},
      pinned_{std::make_unique<PinnedCache>()},
      handles_{std::make_unique<HandlePool>()},
      neighbourhood_{std::make_unique<Neighbourhood>(device.memory_bytes / 32)},
      partitions_{std::make_unique<Partitions>(device)},
      memory_{make_pool(device)} {}

NativeContext::~NativeContext() {
  clean_up("release a context's handles and pinned memory", [this] {
    require_alive();
    const NativeScope current{get()};
    const RelaxedCapture relaxed;
    neighbourhood_.reset();
    handles_.reset();
    pinned_.reset();
    partitions_.reset();
  });
  abandon(neighbourhood_);
  abandon(handles_);
  abandon(pinned_);
  abandon(partitions_);
  clean_up("destroy a memory pool", [this] { driver().MemPoolDestroy(memory_); });
}

void NativeContext::require_alive() const {
  unsigned long long id = 0;
  const CUresult status = driver().CtxGetId.unchecked(get(), &id);
  if (status == CUDA_SUCCESS ? id != id_ : status == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
    throw ContextLost{
        fmt::format("the context on device {} was reset by other code (cudaDeviceReset?); make a new Context "
                    "and new resources",
                    device_.ordinal)};
  }
  check(status, "cuCtxGetId");
}

const Device& device_of(CUcontext context) {
  const NativeScope current{context};
  CUdevice ordinal = 0;
  driver().CtxGetDevice(&ordinal);
  return device(ordinal);
}

}  // namespace isoctx::detail
