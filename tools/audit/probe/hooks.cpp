// Leads each intercepted call to the parts of the probe that care about it. Every call reaches the driver
// as the program made it.

#include <isoctx/detail/driver.hpp>
#include <limits>
#include <tuple>

#include "audit/probe/contexts.hpp"
#include "audit/probe/modules.hpp"
#include "audit/probe/resources.hpp"
#include "audit/probe/stalls.hpp"
#include "interpose/copies.hpp"
#include "interpose/device_code.hpp"
#include "interpose/hook.hpp"
#include "interpose/objects.hpp"
#include "interpose/parameters.hpp"

namespace isoctx::hooks {
inline namespace handlers {

using namespace audit;

template <class Id>
bool by_program(const Call<Id>& call) {
  return !object_at(call.caller).is_vendor();
}

const void* as_address(auto handle) {
  return reinterpret_cast<const void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

/// The first argument of type T, or null.
template <class T>
T first_of(auto... args) {
  T found{};
  [[maybe_unused]] const auto take = [&]<class U>(U argument) {
    if constexpr (std::same_as<T, U>) found = found ? found : argument;
  };
  (take(args), ...);
  return found;
}

/// Passes a call on, and takes a note if it succeeds.
template <class Id>
CUresult pass(const Call<Id>& call, const std::invocable auto& note, auto... args) {
  const CUresult status = call(args...);
  if (status == CUDA_SUCCESS) note();
  return status;
}

template <class Id>
CUresult on(const Call<Id>& call, auto... args) {
  return call(args...);
}

// Work and waits.

template <class Id>
CUresult launch(const Call<Id>& call, CUfunction function, CUstream stream, void** arguments, auto... args) {
  stream = call.spelt_out(stream);
  note_context_works();
  KnownKernel* kernel = find_kernel(function);
  const auto queue = [&] { return before_work(stream), call(args...); };
  if (kernel == nullptr) return queue();
  for (const std::size_t i : kernel->pointers) {
    if (arguments != nullptr) note_use(detail::pointer(address_in(arguments[i])));
  }
  return kernel->globals->launch(++kernel->launches, stream, std::ref(queue));
}

template <OneOf<cu::LaunchKernel, cu::LaunchCooperativeKernel> Id>
CUresult on(const Call<Id>& call, CUfunction function, auto... rest) {
  return launch(call, function, first_of<CUstream>(rest...), first_of<void**>(rest...), function, rest...);
}

CUresult on(const Call<cu::LaunchKernelEx>& call, const CUlaunchConfig* config, CUfunction function,
            void** arguments, void** extra) {
  CUstream stream = config != nullptr ? config->hStream : nullptr;
  note_use(stream);
  return launch(call, function, stream, arguments, config, function, arguments, extra);
}

CUresult on(const Call<cu::GraphLaunch>& call, CUgraphExec graph, CUstream stream) {
  note_context_works();
  before_work(call.spelt_out(stream));
  const auto outside = Globals::keep_out_of_snapshots();
  return call(graph, stream);
}

/// How much a copy or fill writes, if it is one that the runtime uses for globals, and else all there may be.
template <class Id>
std::size_t bytes_written(auto... args) {
  constexpr bool linear =
      OneOf<Id, cu::Memcpy, cu::MemcpyAsync, cu::MemcpyHtoD_v2, cu::MemcpyHtoDAsync_v2, cu::MemcpyDtoD_v2,
            cu::MemcpyDtoDAsync_v2, cu::MemsetD8_v2, cu::MemsetD8Async>;
  return linear ? first_of<std::size_t>(args...) : std::numeric_limits<std::uint32_t>::max();
}

template <class Id>
concept Copies =
    OneOf<Id ISOCTX_DEFAULT_STREAM_COPY_CALLS(ISOCTX_AND_ID) ISOCTX_ASYNC_COPY_CALLS(ISOCTX_AND_ID)>;

template <Copies Id>
CUresult on(const Call<Id>& call, auto first, auto... rest) {
  constexpr bool waits = OneOf<Id, cu::Memcpy2DUnaligned_v2 ISOCTX_BLOCKING_COPY_CALLS(ISOCTX_AND_ID)>;
  CUstream stream = call.spelt_out(first_of<CUstream>(rest...));
  const auto queue = [&] {
    waits ? before_wait(stream) : before_work(stream);
    const CUresult status = call(first, rest...);
    if (waits) after_wait(stream);
    return status;
  };
  note_context_works();
  const CUdeviceptr from = first_of<CUdeviceptr>(rest...);
  if (const auto read = find_globals(from)) read->note_read(from);
  const auto written = find_globals(destination(first));
  const CUresult status =
      written ? written->write(destination(first), bytes_written<Id>(rest...), stream, queue) : queue();
  if (waits) Globals::finish_snapshots();
  return status;
}

CUresult on(const Call<cu::StreamSynchronize>& call, CUstream stream) {
  before_wait(call.spelt_out(stream));
  return pass(call, [&] { after_wait(call.spelt_out(stream)), Globals::finish_snapshots(); }, stream);
}

template <OneOf<cu::EventQuery, cu::EventSynchronize, cu::StreamQuery> Id>
CUresult on(const Call<Id>& call, auto handle) {
  return pass(call, Globals::finish_snapshots, handle);
}

template <OneOf<cu::CtxSynchronize, cu::CtxSynchronize_v2> Id>
CUresult on(const Call<Id>& call, auto... context) {
  before_context_wait("cudaDeviceSynchronize");
  return pass(call, Globals::finish_snapshots, context...);
}

template <OneOf<cu::StreamBeginCapture, cu::StreamBeginCapture_v2, cu::StreamBeginCaptureToGraph> Id>
CUresult on(const Call<Id>& call, auto... args) {
  const auto outside = Globals::keep_out_of_snapshots();
  ++captures();
  const CUresult status = call(args...);
  if (status != CUDA_SUCCESS) --captures();
  return status;
}

CUresult on(const Call<cu::StreamEndCapture>& call, CUstream stream, CUgraph* graph) {
  const CUresult status = call(stream, graph);
  if (status != CUDA_ERROR_ILLEGAL_STATE && status != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) --captures();
  return status;
}

// Resources.

template <class Id>
inline constexpr std::string_view makes =
    OneOf<Id, cu::MemAlloc_v2, cu::MemAllocPitch_v2, cu::MemAllocManaged, cu::MemAllocAsync,
          cu::MemAllocFromPoolAsync>
        ? "device memory"
    : OneOf<Id, cu::MemAllocHost_v2, cu::MemHostAlloc>          ? "pinned memory"
    : OneOf<Id, cu::ArrayCreate_v2, cu::Array3DCreate_v2>       ? "array"
    : OneOf<Id, cu::StreamCreate, cu::StreamCreateWithPriority> ? "stream"
    : OneOf<Id, cu::EventCreate>                                ? "event"
    : OneOf<Id, cu::GraphInstantiate, cu::GraphInstantiate_v2, cu::GraphInstantiateWithFlags,
            cu::GraphInstantiateWithParams>
        ? "graph"
        : "";

std::size_t bytes_made(auto /*id*/, auto... args) { return first_of<std::size_t>(args...); }

std::size_t bytes_made(cu::MemAllocPitch_v2 /*id*/, std::size_t* pitch, std::size_t /*width*/,
                       std::size_t height, unsigned /*element*/) {
  return *pitch * height;
}

template <class Id>
  requires(!makes<Id>.empty())
CUresult on(const Call<Id>& call, auto result, auto... rest) {
  const auto note = [&] {
    const std::size_t bytes = bytes_made(Id{}, rest...);
    if (by_program(call)) note_made(makes<Id>, as_address(*result), bytes);
    if (bytes != 0) note_context_works();
  };
  return pass(call, note, result, rest...);
}

template <OneOf<cu::MemFree_v2, cu::MemFreeHost, cu::ArrayDestroy, cu::MemFreeAsync, cu::StreamDestroy_v2,
                cu::EventDestroy_v2, cu::GraphExecDestroy>
              Id>
CUresult on(const Call<Id>& call, auto handle, auto... rest) {
  if (as_address(handle) == nullptr) return call(handle, rest...);
  if constexpr (OneOf<Id, cu::MemFree_v2>) before_context_wait("cudaFree");
  if constexpr (OneOf<Id, cu::MemFreeHost>) before_context_wait("cudaFreeHost");
  if constexpr (OneOf<Id, cu::StreamDestroy_v2>) after_wait(handle);
  note_released(as_address(handle));
  return call(handle, rest...);
}

// Contexts.

template <OneOf<cu::CtxCreate_v2, cu::CtxCreate_v3, cu::CtxCreate_v4> Id>
CUresult on(const Call<Id>& call, CUcontext* context, auto... rest) {
  const CUdevice device = std::get<sizeof...(rest) - 1>(std::tie(rest...));
  return pass(call, [&] { note_context_made(*context, device); }, context, rest...);
}

CUresult on(const Call<cu::CtxDestroy_v2>& call, CUcontext context) {
  note_context_destroyed(context);
  forget_globals(context);
  return call(context);
}

CUresult on(const Call<cu::DevicePrimaryCtxRetain>& call, CUcontext* context, CUdevice device) {
  return pass(call, [&] { note_primary_retained(*context, device); }, context, device);
}

template <OneOf<cu::DevicePrimaryCtxReset, cu::DevicePrimaryCtxReset_v2> Id>
CUresult on(const Call<Id>& call, CUdevice device) {
  CUcontext primary = note_primary_reset(device);
  note_reset(primary);
  forget_globals(primary);
  return call(device);
}

// Device code.

template <OneOf<cu::LibraryLoadData, cu::LibraryLoadFromFile> Id>
CUresult on(const Call<Id>& call, CUlibrary* library, auto code, auto... rest) {
  const auto note = [&] {
    if (by_program(call) && !object_at(code).is_vendor())
      add_code(*library, OneOf<Id, cu::LibraryLoadData> ? code : nullptr);
  };
  return pass(call, note, library, code, rest...);
}

CUresult on(const Call<cu::LibraryGetModule>& call, CUmodule* module, CUlibrary library) {
  return pass(call, [&] { add_code(*module, library); }, module, library);
}

template <OneOf<cu::LibraryGetKernel, cu::ModuleGetFunction> Id>
CUresult on(const Call<Id>& call, auto* kernel, auto code, const char* name) {
  if constexpr (OneOf<Id, cu::ModuleGetFunction>) {
    if (by_program(call)) add_code(code, nullptr);
  }
  return pass(call, [&] { add_kernel(*kernel, code, name); }, kernel, code, name);
}

template <OneOf<cu::LibraryGetGlobal, cu::ModuleGetGlobal_v2, cu::LibraryGetManaged> Id>
CUresult on(const Call<Id>& call, CUdeviceptr* address, std::size_t* bytes, auto code, const char* name) {
  const auto note = [&] {
    if (!by_program(call) || address == nullptr) return;
    if constexpr (OneOf<Id, cu::ModuleGetGlobal_v2>) add_code(code, nullptr);
    unsigned managed = 0;
    direct<cu::PointerGetAttribute>(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, *address);
    managed != 0 || OneOf<Id, cu::LibraryGetManaged> ? observe(Topic::managed, source_name(name))
                                                     : add_global(code, name);
  };
  return pass(call, note, address, bytes, code, name);
}

template <OneOf<cu::LibraryUnload, cu::ModuleUnload> Id>
CUresult on(const Call<Id>& call, auto code) {
  remove_code(code);
  return call(code);
}

CUresult on(const Call<cu::KernelSetAttribute>& call, CUfunction_attribute which, int value, CUkernel kernel,
            CUdevice device) {
  return pass(call, [&] { note_attribute(kernel, which, value); }, which, value, kernel, device);
}

CUresult on(const Call<cu::FuncSetAttribute>& call, CUfunction function, CUfunction_attribute which,
            int value) {
  return pass(call, [&] { note_attribute(function, which, value); }, function, which, value);
}

}  // namespace handlers

template <class Id>
CUresult enter(const Call<Id>& call, auto... args) {
  note_going_on();
  [[maybe_unused]] const auto use = []<class T>(T argument) {
    if constexpr (OneOf<T, CUdeviceptr, void*, const void*, CUarray, CUstream, CUevent, CUgraphExec>) {
      note_use(as_address(argument));
    }
  };
  (use(args), ...);
  return on(call, args...);
}

}  // namespace isoctx::hooks

ISOCTX_CONTEXT_CALLS(ISOCTX_HOOK)
ISOCTX_INQUIRY_CALLS(ISOCTX_HOOK)
ISOCTX_FUNCTION_CALLS(ISOCTX_HOOK)
ISOCTX_KERNEL_ATTRIBUTE_CALLS(ISOCTX_HOOK)
ISOCTX_CONTEXT_LIFE_CALLS(ISOCTX_HOOK)
ISOCTX_LIBRARY_CALLS(ISOCTX_HOOK)
ISOCTX_LAUNCH_CALLS(ISOCTX_HOOK)
ISOCTX_GRAPH_CALLS(ISOCTX_HOOK)
ISOCTX_MEMORY_CALLS(ISOCTX_HOOK)
ISOCTX_DEFAULT_STREAM_COPY_CALLS(ISOCTX_HOOK)
ISOCTX_ASYNC_COPY_CALLS(ISOCTX_HOOK)
ISOCTX_QUEUE_CALLS(ISOCTX_HOOK)
ISOCTX_STREAM_CALLS(ISOCTX_HOOK)
