// Graphs. Their nodes hold the kernels of the domain that built them, so only that domain may launch them.

#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>

#include "hooks/dispatch.hpp"

namespace isoctx::hooks {
inline namespace handlers {

/// Stops the program if `argument` is a graph of another domain.
template <class Id, class T>
void require_own(const Hosted<Id>& call, T argument) {
  if constexpr (OneOf<T, CUgraph, CUgraphExec>) {
    const auto holding = ledger().find(argument);
    if (!holding || holding->owner_id == call.domain().id() || holding->for_all_threads) return;
    stop(
        "a thread used a graph that another had built, whose kernels would run on the builder's globals; "
        "build the graph in the thread that launches it, or use the shared model");
  }
}

void use_own_kernel(Tenant& tenant, auto& node) {
  CUfunction given = node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern);
  if (CUfunction own = tenant.instances().function(given, node.kernelParams); own != given) {
    node.func = own;
    node.kern = nullptr;
  }
}

/// The description of a node is the last argument of each of these.
template <ISOCTX_AMONG(ISOCTX_GRAPH_NODE_CALLS) Id, class... Args>
CUresult on(const Hosted<Id>& call, Args... args) {
  (require_own(call, args), ...);
  std::tuple arguments{args...};
  auto& given = std::get<sizeof...(Args) - 1>(arguments);
  if (given == nullptr) return call(args...);
  auto node = *given;
  if constexpr (!std::same_as<decltype(node), CUgraphNodeParams>) {
    use_own_kernel(call.tenant, node);
  } else if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    use_own_kernel(call.tenant, node.kernel);
  } else {
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) require_own(call, node.graph.graph);
    return call(args...);
  }
  given = &node;
  return std::apply(call, arguments);
}

/// The runtime finds the host's name for a kernel by the original handle.
CUresult on(const Hosted<cu::GraphKernelNodeGetParams_v2>& call, CUgraphNode handle,
            CUDA_KERNEL_NODE_PARAMS* node) {
  const CUresult status = call(handle, node);
  if (status != CUDA_SUCCESS) return status;
  if (CUkernel original = call.tenant.instances().original(node->func)) node->kern = original;
  return status;
}

template <OneOf<cu::GraphCreate, cu::GraphClone> Id>
CUresult on(const Hosted<Id>& call, CUgraph* graph, auto source_or_flags) {
  require_own(call, source_or_flags);
  return call.record(call(graph, source_or_flags), [&] { return Resource{Kind::graph, *graph}; });
}

/// A global capture would forbid other threads to allocate or wait.
template <OneOf<cu::StreamBeginCapture, cu::StreamBeginCapture_v2, cu::StreamBeginCaptureToGraph> Id>
CUresult on(const Hosted<Id>& call, CUstream stream, auto... rest) {
  (require_own(call, rest), ...);
  if (stream == resolve(call.domain(), CU_STREAM_LEGACY)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  [[maybe_unused]] const auto own = []<class T>(T argument) {
    if constexpr (std::same_as<T, CUstreamCaptureMode>) {
      if (argument == CU_STREAM_CAPTURE_MODE_GLOBAL) return CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    }
    return argument;
  };
  const auto undisturbed = call.domain().native().neighbourhood().hold_queries();
  return call(stream, own(rest)...);
}

CUresult on(const Hosted<cu::StreamEndCapture>& call, CUstream stream, CUgraph* graph) {
  const CUresult status = call(stream, graph);
  return graph != nullptr ? call.record(status, [&] { return Resource{Kind::graph, *graph}; }) : status;
}

template <OneOf<cu::GraphInstantiate, cu::GraphInstantiate_v2, cu::GraphInstantiateWithFlags,
                cu::GraphInstantiateWithParams>
              Id>
CUresult on(const Hosted<Id>& call, CUgraphExec* executable, CUgraph graph, auto... rest) {
  require_own(call, graph);
  return call.record(call(executable, graph, rest...),
                     [&] { return Resource{Kind::executable_graph, *executable}; });
}

template <OneOf<cu::GraphLaunch ISOCTX_GRAPH_MERGING_CALLS(ISOCTX_AND_ID)> Id>
CUresult on(const Hosted<Id>& call, auto... args) {
  (require_own(call, args), ...);
  return call(args...);
}

CUresult on(const Call<cu::GraphDestroy>& call, CUgraph graph) {
  return pass_release(call, Kind::graph, graph);
}

CUresult on(const Call<cu::GraphExecDestroy>& call, CUgraphExec executable) {
  return pass_release(call, Kind::executable_graph, executable);
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_GRAPH_NODE_CALLS(ISOCTX_HOOK)
ISOCTX_GRAPH_MERGING_CALLS(ISOCTX_HOOK)
ISOCTX_GRAPH_CALLS(ISOCTX_HOOK)
