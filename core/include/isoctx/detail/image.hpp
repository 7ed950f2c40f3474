#pragma once

#include <cuda.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace isoctx::detail {

/// Device code and how to load it. Each load has its own globals and kernel attributes.
struct Image {
  const void* code;
  std::vector<CUjit_option> jit_options{};
  std::vector<void*> jit_values{};
  std::vector<CUlibraryOption> options{};
  std::vector<void*> values{};
  /// The load that domains without a compartment use; the driver instantiates it in each CUcontext.
  CUlibrary original = nullptr;

  [[nodiscard]] CUlibrary load() const;
};

}  // namespace isoctx::detail
