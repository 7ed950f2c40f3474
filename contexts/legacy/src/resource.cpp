#include "resource.hpp"

#include <array>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>

#include "interpose/hook.hpp"

namespace isoctx::hooks {
namespace {

template <class Id, class Handle>
void destroy(void* handle) {
  check(direct<Id>(reinterpret_cast<Handle>(handle)), Id::name);
}

struct Nature {
  std::string_view noun;
  void (*release)(void*);
  bool stalls;  ///< Whether its release is put off, since it waits for every kernel in the CUcontext.
};

/// In the order of Kind.
constexpr std::array natures{
    Nature{"device memory", destroy<cu::MemFree_v2, CUdeviceptr>, true},
    Nature{"pinned memory", destroy<cu::MemFreeHost, void*>, true},
    Nature{"a device variable", [](void* /*address*/) {}, false},  // It goes with its module.
    // The program may free or register the memory again at once, so this cannot be put off.
    Nature{"registered memory", destroy<cu::MemHostUnregister, void*>, false},
    Nature{"a module", destroy<cu::ModuleUnload, CUmodule>, true},
    Nature{"a function", [](void* /*function*/) {}, false},
    Nature{"an array", destroy<cu::ArrayDestroy, CUarray>, true},
    Nature{"a stream", destroy<cu::StreamDestroy_v2, CUstream>, false},
    Nature{"an event", destroy<cu::EventDestroy_v2, CUevent>, false},
    Nature{"a graph", [](void* /*graph*/) {}, false},  // It belongs to no context, and outlives a reset.
    Nature{"a graph", destroy<cu::GraphExecDestroy, CUgraphExec>, false},
};

const Nature& nature_of(Kind kind) { return natures.at(static_cast<std::size_t>(kind)); }

}  // namespace

std::string_view Resource::noun() const { return nature_of(kind).noun; }

detail::Remains Resource::remains() const { return {handle, nature_of(kind).release, bytes, flags}; }

void Resource::release(Domain& domain) const {
  if (domain.compartment() == nullptr && !pooled) return;
  detail::Neighbourhood& neighbourhood = domain.native().neighbourhood();
  if (nature_of(kind).stalls && domain.compartment() != nullptr) return neighbourhood.defer(remains());
  if (kind == Kind::stream) neighbourhood.forget(static_cast<CUstream>(handle));
  nature_of(kind).release(handle);
}

}  // namespace isoctx::hooks
