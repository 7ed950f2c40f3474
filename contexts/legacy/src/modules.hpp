#pragma once

// Modules that the program loads by cuModuleLoad*. Unlike a library, each is one instance with one set of
// globals, so it serves the domain that loaded it and no other.

#include <cuda.h>

#include <isoctx/domain.hpp>

#include "resource.hpp"

namespace isoctx::hooks {

void add_module(Domain& loader, CUmodule module);
/// Does nothing for a function of any other module.
void add_module_function(Domain& loader, CUfunction function, CUmodule module);

/// Stops the program if `handle` is such a module or function, and another domain's, living or ended.
void require_own_code(const Domain& user, Kind kind, const void* handle);

}  // namespace isoctx::hooks
