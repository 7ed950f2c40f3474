#pragma once

// The way of every intercepted call. It is checked for resources of ended threads. In a domain its default
// stream becomes the domain's, and it takes its turn there. It then reaches `on(Hosted<Id>, arguments...)`.
// A row whose `on` takes a plain Call<Id> is reached outside domains too.

#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/hook_points.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/error.hpp>
#include <memory>
#include <optional>

#include "graveyard.hpp"
#include "interpose/copies.hpp"
#include "interpose/hook.hpp"
#include "interpose/objects.hpp"
#include "interpose/stop.hpp"
#include "ledger.hpp"
#include "residence.hpp"
#include "routing.hpp"
#include "tenant.hpp"
#include "turn.hpp"

namespace isoctx::hooks {

/// A call that was made in a domain.
template <class Id>
struct Hosted : Call<Id> {
  Tenant& tenant;

  [[nodiscard]] Domain& domain() const noexcept { return tenant.domain(); }
  /// Whether other domains live in the same CUcontext.
  [[nodiscard]] bool has_neighbours() const noexcept { return domain().compartment() != nullptr; }

  /// Whether what the call makes may serve the neighbours too, as the insides of a library's handle do.
  [[nodiscard]] bool for_all_threads() const noexcept {
    return detail::making_pooled_handle() || object_at(this->caller).is_vendor();
  }

  /// Enters what the call has made in the ledger, if it has succeeded.
  CUresult record(CUresult status, const std::invocable auto& resource) const {
    if (status == CUDA_SUCCESS) ledger().add(domain(), resource(), for_all_threads());
    return status;
  }
};

/// What a call with this default stream or created stream works on.
[[nodiscard]] inline CUstream resolve(const Domain& domain, CUstream spelt_out) {
  detail::StreamOrder* order = detail::stream_order(domain);
  return order != nullptr ? order->resolve(spelt_out) : spelt_out;
}

template <class T>
void require_live(T argument) {
  if constexpr (OneOf<T, CUdeviceptr>) graveyard().require_memory(detail::pointer(argument));
  if constexpr (OneOf<T, void*, const void*>) graveyard().require_memory(argument);
  if constexpr (OneOf<T, CUarray>) graveyard().require_handle(Kind::array, argument);
  if constexpr (OneOf<T, CUstream>) graveyard().require_handle(Kind::stream, argument);
  if constexpr (OneOf<T, CUevent>) graveyard().require_handle(Kind::event, argument);
  if constexpr (OneOf<T, CUgraph>) graveyard().require_handle(Kind::graph, argument);
  if constexpr (OneOf<T, CUgraphExec>) graveyard().require_handle(Kind::executable_graph, argument);
  if constexpr (PitchedCopy<std::remove_pointer_t<T>>) {
    require_live(destination(argument));
    require_live(source(argument));
  }
}

/// The driver may give a new handle the address of one that has ended.
template <class T>
void note_result(T argument) {
  if constexpr (OneOf<T, CUarray*, CUstream*, CUevent*, CUgraph*, CUgraphExec*, CUmodule*, CUfunction*,
                      CUkernel*>) {
    if (argument != nullptr) graveyard().forget(*argument);
  }
}

/// Releasing what has ended already does no harm.
template <class Id>
concept Releases = OneOf<Id, cu::MemFree_v2, cu::MemFreeAsync, cu::MemFreeHost, cu::ArrayDestroy,
                         cu::StreamDestroy_v2, cu::EventDestroy_v2, cu::GraphDestroy, cu::GraphExecDestroy>;

/// Passes on a release that waits for nobody.
template <Releases Id>
CUresult pass_release(const Call<Id>& call, Kind kind, auto handle, auto... rest) {
  const auto* address = reinterpret_cast<const void*>(handle);  // NOLINT(performance-no-int-to-ptr)
  if (graveyard().has(kind, address)) return CUDA_SUCCESS;
  const auto holding = ledger().remove(kind, address);  // It may be all that keeps its context.
  return call(handle, rest...);
}

template <class Id>
concept TakesNoTurn = OneOf<Id, cu::StreamDestroy_v2, cu::StreamQuery, cu::StreamSynchronize,
                            cu::StreamEndCapture ISOCTX_INQUIRY_CALLS(ISOCTX_AND_ID)>;

template <class Id, class... Args>
CUresult host(const Hosted<Id>& call, Args... args) {
  std::optional<Turn> turn;  // NOLINT(misc-const-correctness): calls without a stream take none.
  [[maybe_unused]] const auto in_domain = [&]<class T>(T argument) {
    if constexpr (!std::same_as<T, CUstream> || std::same_as<Id, cu::StreamDestroy_v2>) {
      return argument;
    } else if constexpr (TakesNoTurn<Id>) {
      return resolve(call.domain(), call.spelt_out(argument));
    } else {
      CUstream stream = turn.emplace(call.tenant, call.spelt_out(argument)).stream();
      return stream == CU_STREAM_LEGACY ? argument : stream;  // The driver finds it sooner by a null.
    }
  };
  return on(call, in_domain(args)...);
}

CUresult status_of(const std::invocable auto& work) {
  try {
    return work();
  } catch (const CudaError& error) {
    return static_cast<CUresult>(error.status());
  } catch (const std::exception& error) {
    stop(error.what());
  }
}

template <class Id, class... Args>
CUresult enter(const Call<Id>& call, Args... args) {
  if (!Releases<Id> && !Unhooked::active())
    status_of([&] { return (require_live(args), ..., CUDA_SUCCESS); });
  Tenant* tenant = current_tenant();
  if (tenant == nullptr) {
    if constexpr (requires { on(call, args...); }) return status_of([&] { return on(call, args...); });
    const CUresult status = call(args...);
    if (status == CUDA_SUCCESS) (note_result(args), ...);
    return status;
  }
  // Deferred releases may be what an allocation, or the load of a module, is short of.
  for (bool retried = false;; retried = true) {
    const CUresult status = status_of([&] { return host(Hosted<Id>{call, *tenant}, args...); });
    if (status != CUDA_ERROR_OUT_OF_MEMORY || retried ||
        !tenant->domain().native().neighbourhood().release_all())
      return status;
  }
}

}  // namespace isoctx::hooks
