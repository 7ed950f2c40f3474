#include "instances.hpp"

#include <isoctx/activation.hpp>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <ranges>

#include "graveyard.hpp"
#include "interpose/parameters.hpp"
#include "interpose/stop.hpp"
#include "modules.hpp"

namespace isoctx::hooks {

void refuse_managed_variables() {
  stop(
      "the program has __managed__ variables, of which threads cannot have a copy each; make them __device__ "
      "variables or cudaMallocManaged memory, or use the shared model");
}

CUlibrary Instances::library(const std::shared_ptr<Library>& library) {
  if (library->managed) refuse_managed_variables();
  const detail::RelaxedCapture relaxed;
  CUlibrary own = library_in(domain_, library);
  inheritance_.admit(library);
  return own;
}

Instances::Instance* Instances::find(const void* handle) {
  // After an unload, the driver may give the same handle to anything.
  const auto known = by_handle_.find(handle);
  return known != by_handle_.end() && !known->second.library.expired() ? &known->second : nullptr;
}

Instances::Instance& Instances::instantiate(CUkernel kernel, const std::shared_ptr<Library>& parent) {
  const detail::RelaxedCapture relaxed;
  const char* name = nullptr;
  detail::driver().KernelGetName(&name, kernel);
  CUkernel own = nullptr;
  detail::driver().LibraryGetKernel(&own, library(parent), name);
  CUfunction function = nullptr;
  detail::driver().KernelGetFunction(&function, own);

  const Instance instance{parent, function, kernel, pointer_parameters(function)};
  libraries().add(function, parent);
  by_handle_[function] = instance;
  return by_handle_[kernel] = instance;
}

CUfunction Instances::function(CUfunction handle, void** arguments) {
  const std::scoped_lock lock{mutex_};
  const Instance* instance = find(handle);
  if (CUkernel kernel = instance == nullptr ? libraries().kernel_behind(handle) : nullptr) {
    handle = reinterpret_cast<CUfunction>(kernel);
    instance = find(handle);
  }
  if (instance == nullptr) {
    const auto parent = libraries().find(handle);
    if (!parent) return require_own_code(domain_, Kind::function, handle), handle;
    instance = &instantiate(reinterpret_cast<CUkernel>(handle), parent);
  }
  if (arguments == nullptr) return instance->function;
  for (const std::size_t i : instance->pointers) {
    graveyard().require_memory(detail::pointer(address_in(arguments[i])));
  }
  return instance->function;
}

CUkernel Instances::original(CUfunction function) {
  const std::scoped_lock lock{mutex_};
  const Instance* instance = find(function);
  return instance != nullptr ? instance->original : nullptr;
}

void Instances::add(CUmodule module, const std::shared_ptr<Library>& library) {
  const std::scoped_lock lock{mutex_};
  by_handle_[module] = {library};
}

void Instances::add(CUfunction function, CUmodule module) {
  const std::scoped_lock lock{mutex_};
  if (const Instance* parent = find(module); parent != nullptr && find(function) == nullptr) {
    libraries().add(function, parent->library.lock());
    by_handle_[function] = {parent->library, function, nullptr, pointer_parameters(function)};
  }
}

std::shared_ptr<Library> Instances::library_of(CUmodule module) {
  const std::scoped_lock lock{mutex_};
  const Instance* instance = find(module);
  return instance != nullptr ? instance->library.lock() : nullptr;
}

void Instances::add_global(void* address, std::size_t bytes, const std::shared_ptr<Library>& library) {
  graveyard().forget(address, bytes);
  const std::scoped_lock lock{mutex_};
  globals_[address] = {library, bytes};
}

std::vector<Resource> Instances::known_globals() {
  const std::scoped_lock lock{mutex_};
  std::vector<Resource> loaded;
  for (const auto& [address, global] : globals_) {
    if (!global.library.expired()) loaded.push_back({Kind::global, address, global.bytes});
  }
  return loaded;
}

void Instances::clear() {
  const std::scoped_lock lock{mutex_};
  for (const Instance& instance : by_handle_ | std::views::values) {
    if (!instance.library.expired()) libraries().remove(instance.function);
  }
  by_handle_.clear();
  globals_.clear();
}

}  // namespace isoctx::hooks
