// Loading device code and looking things up in it. The program holds the original's handles, and each lookup
// of an address leads to the domain's own instance.

#include <fstream>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/pointer_facts.hpp>
#include <iterator>
#include <span>

#include "hooks/dispatch.hpp"
#include "interpose/device_code.hpp"
#include "modules.hpp"

namespace isoctx::hooks {
inline namespace handlers {

struct LoadOptions {
  CUjit_option* jit_options;
  void** jit_values;
  unsigned jit_count;
  CUlibraryOption* options;
  void** values;
  unsigned count;
};

/// `code` is copied unless it is nvcc's wrapper, which lasts as long as the object that it is in.
void add_library(CUlibrary original, const void* code, const LoadOptions& given) {
  auto library =
      std::make_shared<Library>(detail::Image{.code = code,
                                              .options = {given.options, given.options + given.count},
                                              .values = {given.values, given.values + given.count},
                                              .original = original});
  if (const auto bytes = bytes_of(code); bytes.data() == code || object_at(code).start == nullptr) {
    library->bytes.assign(bytes.begin(), bytes.end());
    library->code = library->bytes.data();
  }
  for (unsigned i = 0; i < given.jit_count; ++i) {
    const CUjit_option option = given.jit_options[i];
    if (option >= CU_JIT_WALL_TIME && option <= CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) continue;  // Outputs.
    library->jit_options.push_back(option);
    library->jit_values.push_back(given.jit_values[i]);
  }
  libraries().add(std::move(library));
}

CUresult on(const Call<cu::LibraryLoadData>& call, CUlibrary* library, const void* code, auto... options) {
  const CUresult status = call(library, code, options...);
  if (status == CUDA_SUCCESS && !object_at(call.caller).is_vendor() && !object_at(code).is_vendor()) {
    add_library(*library, code, {options...});
  }
  return status;
}

CUresult on(const Call<cu::LibraryLoadFromFile>& call, CUlibrary* library, const char* path,
            auto... options) {
  const CUresult status = call(library, path, options...);
  if (status == CUDA_SUCCESS && !object_at(call.caller).is_vendor()) {
    std::ifstream file{path, std::ios::binary};
    const std::string code{std::istreambuf_iterator<char>{file}, {}};
    add_library(*library, code.c_str(), {options...});
  }
  return status;
}

template <OneOf<cu::ModuleLoad, cu::ModuleLoadData, cu::ModuleLoadDataEx, cu::ModuleLoadFatBinary> Id>
CUresult on(const Hosted<Id>& call, CUmodule* module, auto... source) {
  const CUresult status = call(module, source...);
  if (status == CUDA_SUCCESS)
    call.for_all_threads() ? note_result(module) : add_module(call.domain(), *module);
  return status;
}

/// An unload waits for every kernel in the CUcontext, so a compartment puts it off.
template <OneOf<cu::LibraryUnload, cu::ModuleUnload> Id, class Handle>
CUresult on(const Call<Id>& call, Handle handle) {
  if constexpr (std::same_as<Handle, CUlibrary>) libraries().remove(handle);
  if (std::same_as<Handle, CUmodule> && graveyard().has(Kind::module, handle)) return CUDA_SUCCESS;
  const auto holding = ledger().remove(Kind::module, handle);  // It may be all that keeps its context.
  if (holding) ledger().remove_functions(static_cast<CUmodule>(holding->handle));
  const Tenant* tenant = current_tenant();
  if (tenant == nullptr || tenant->domain().compartment() == nullptr || handle == nullptr)
    return call(handle);
  detail::Neighbourhood& neighbourhood = tenant->domain().native().neighbourhood();
  neighbourhood.defer(
      {handle, [](void* loaded) { direct<Id>(static_cast<Handle>(loaded)); }, detail::nominal_module_bytes});
  neighbourhood.release_if_quiet();
  return CUDA_SUCCESS;
}

CUresult on(const Call<cu::LibraryGetKernel>& call, CUkernel* kernel, CUlibrary library, const char* name) {
  const CUresult status = call(kernel, library, name);
  if (status == CUDA_SUCCESS) note_result(kernel), libraries().add(*kernel, library);
  return status;
}

CUresult on(const Call<cu::LibraryEnumerateKernels>& call, CUkernel* kernels, unsigned room,
            CUlibrary library) {
  unsigned count = 0;
  const CUresult status = call(kernels, room, library);
  if (status == CUDA_SUCCESS) check(direct<cu::LibraryGetKernelCount>(&count, library));
  for (CUkernel kernel : std::span{kernels, std::min(room, count)})
    note_result(&kernel), libraries().add(kernel, library);
  return status;
}

CUresult on(const Call<cu::LibraryGetManaged>& call, CUdeviceptr* address, std::size_t* bytes,
            CUlibrary handle, const char* name) {
  const CUresult status = call(address, bytes, handle, name);
  if (const auto library = libraries().find(handle); library && status == CUDA_SUCCESS)
    library->managed = true;
  return status;
}

/// Finds a variable in the domain's instance of `library`, and remembers that the program has its address.
template <class Id>
CUresult look_up(const Hosted<Id>& call, CUdeviceptr* address, std::size_t* bytes, auto instance,
                 const char* name, const std::shared_ptr<Library>& library) {
  if (address == nullptr) return call(address, bytes, instance, name);
  std::size_t size = 0;
  if (const CUresult status = call(address, &size, instance, name); status != CUDA_SUCCESS) return status;
  if (bytes != nullptr) *bytes = size;
  call.tenant.instances().add_global(detail::pointer(*address), size, library);
  call.tenant.inheritance().note_lookup(library, name, *address);
  return CUDA_SUCCESS;
}

CUresult on(const Hosted<cu::LibraryGetGlobal>& call, CUdeviceptr* address, std::size_t* bytes,
            CUlibrary handle, const char* name) {
  const auto library = libraries().find(handle);
  if (!library) return call(address, bytes, handle, name);
  return look_up(call, address, bytes, call.tenant.instances().library(library), name, library);
}

CUresult on(const Hosted<cu::KernelGetFunction>& call, CUfunction* function, CUkernel kernel) {
  if (function == nullptr || !libraries().find(kernel)) {
    const CUresult status = call(function, kernel);
    if (status == CUDA_SUCCESS) note_result(function);
    return status;
  }
  *function = call.tenant.instances().function(reinterpret_cast<CUfunction>(kernel));
  return CUDA_SUCCESS;
}

CUresult on(const Hosted<cu::LibraryGetModule>& call, CUmodule* module, CUlibrary handle) {
  const auto library = libraries().find(handle);
  const CUresult status = call(module, library ? call.tenant.instances().library(library) : handle);
  if (status != CUDA_SUCCESS) return status;
  note_result(module);
  if (library) call.tenant.instances().add(*module, library);
  return status;
}

CUresult on(const Hosted<cu::ModuleGetFunction>& call, CUfunction* function, CUmodule module,
            const char* name) {
  if (!call.for_all_threads()) require_own_code(call.domain(), Kind::module, module);
  const CUresult status = call(function, module, name);
  if (status != CUDA_SUCCESS) return status;
  note_result(function);
  call.tenant.instances().add(*function, module);
  add_module_function(call.domain(), *function, module);
  return status;
}

CUresult on(const Hosted<cu::ModuleGetGlobal_v2>& call, CUdeviceptr* address, std::size_t* bytes,
            CUmodule module, const char* name) {
  if (!call.for_all_threads()) require_own_code(call.domain(), Kind::module, module);
  const auto library = call.tenant.instances().library_of(module);
  const CUresult status =
      library ? look_up(call, address, bytes, module, name, library) : call(address, bytes, module, name);
  if (status != CUDA_SUCCESS || address == nullptr) return status;
  graveyard().forget(detail::pointer(*address));
  if (library && detail::facts_of(detail::pointer(*address)).managed != 0) refuse_managed_variables();
  return status;
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_LIBRARY_CALLS(ISOCTX_HOOK)
