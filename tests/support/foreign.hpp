#pragma once

#include <dlfcn.h>

#include <isoctx/detail/driver.hpp>

namespace isoctx::test {

/// Any entry point of the driver, found as the CUDA runtime finds it.
template <class Pointer>
detail::DriverCall<Pointer> foreign_call(const char* name, int version) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  void* entry = nullptr;
  check(find(name, &entry, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
  return {name, reinterpret_cast<Pointer>(entry)};
}

#define ISOCTX_FOREIGN(name, version) \
  ::isoctx::test::foreign_call<PFN_cu##name##_v##version>("cu" #name, version)

inline bool primary_is_active(int device = 0) {
  unsigned flags = 0;
  int active = 0;
  detail::driver().DevicePrimaryCtxGetState(device, &flags, &active);
  return active != 0;
}

}  // namespace isoctx::test
