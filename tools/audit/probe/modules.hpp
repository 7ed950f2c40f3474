#pragma once

// The program's device code: its kernels, their attributes, and the globals that they can reach.
// All are thread-safe.

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "audit/probe/globals.hpp"

namespace isoctx::audit {

/// What one thread knows of a kernel in its current context.
struct KnownKernel {
  std::shared_ptr<Globals> globals;
  std::vector<std::size_t> pointers;  ///< The parameters that have the size of one.
  std::uint64_t launches = 0;
};

/// `code` is null if it cannot be read. Vendors' code is never added, and so is ignored.
void add_code(CUlibrary library, const void* code);
void add_code(CUmodule module, CUlibrary library);
void add_kernel(const void* kernel, const void* library_or_module, const char* name);
void add_global(const void* library_or_module, const char* name);
void remove_code(const void* library_or_module);

/// Null for a kernel that is not the program's. Valid until the thread's next call.
[[nodiscard]] KnownKernel* find_kernel(const void* kernel);
/// Those that hold `address`, or null.
[[nodiscard]] std::shared_ptr<Globals> find_globals(CUdeviceptr address);

void note_attribute(const void* kernel, int attribute, int value);
/// A context has ended, and its globals with it.
void forget_globals(CUcontext context);

}  // namespace isoctx::audit
