#include "libraries.hpp"

#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <mutex>

#include "interpose/hook.hpp"

namespace isoctx::hooks {

void Libraries::add(std::shared_ptr<Library> library) {
  const std::scoped_lock lock{mutex_};
  const void* handle = library->original;
  by_handle_[handle] = std::move(library);
}

void Libraries::add(CUkernel kernel, CUlibrary parent) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = by_handle_.find(parent); known != by_handle_.end()) {
    by_handle_.insert_or_assign(kernel, known->second);
  }
}

void Libraries::remove(CUlibrary library) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(by_function_, [&](const auto& entry) {
    const auto parent = entry.second.lock();
    return !parent || parent->original == library;
  });
  std::erase_if(by_handle_, [&](const auto& entry) { return entry.second->original == library; });
}

void Libraries::add(CUfunction function, const std::shared_ptr<Library>& parent) {
  const std::scoped_lock lock{mutex_};
  by_function_[function] = parent;
}

void Libraries::remove(CUfunction function) {
  const std::scoped_lock lock{mutex_};
  by_function_.erase(function);
}

CUkernel Libraries::kernel_behind(CUfunction function) {
  std::shared_lock lock{mutex_};
  const auto known = by_function_.find(function);
  const auto parent = known != by_function_.end() ? known->second.lock() : nullptr;
  if (!parent) return nullptr;
  const char* name = nullptr;
  check(direct<cu::FuncGetName>(&name, function), cu::FuncGetName::name);
  CUkernel kernel = nullptr;
  detail::driver().LibraryGetKernel(&kernel, parent->original, name);
  lock.unlock();
  add(kernel, parent->original);
  return kernel;
}

std::shared_ptr<Library> Libraries::find(const void* handle) const {
  const std::shared_lock lock{mutex_};
  const auto known = by_handle_.find(handle);
  return known != by_handle_.end() ? known->second : nullptr;
}

Libraries& libraries() { return detail::immortal<Libraries>(); }

}  // namespace isoctx::hooks
