#pragma once

// Modules that the program loads by cuModuleLoad*. Unlike a library, each is one instance with one set of
// globals, so it serves the domain that loaded it and no other.

#include <cuda.h>

#include <isoctx/domain.hpp>

namespace isoctx::hooks {

/// Until this is called, the checks below cost nothing.
void note_loaded_module() noexcept;

/// These stop the program if the module is another domain's, or has ended with it.
void require_own_module(const Domain& user, CUmodule module);
void require_own_module(const Domain& user, CUfunction function);

}  // namespace isoctx::hooks
