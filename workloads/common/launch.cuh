#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <isoctx/device.hpp>
#include <isoctx/runtime.hpp>
#include <type_traits>

#include "queue.hpp"

namespace isoctx::detail {

inline constexpr std::uint32_t warp_size = 32;

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

/// Queues a kernel in the current context, or throws.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Queue& queue,
            std::type_identity_t<Parameters>... arguments) {
  constexpr std::size_t granted_unasked = 40 << 10;  // Of 48 KiB, leaving room for static arrays.
  if (grid.shared_bytes > granted_unasked) {
    // The attribute is device-wide, so every thread sets the same value: the most there is.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
    const auto most = static_cast<int>(queue.device.shared_bytes_per_block - attributes.sharedSizeBytes);
    if (attributes.maxDynamicSharedSizeBytes < most) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
            "cudaFuncSetAttribute");
    }
  }
  void* addresses[] = {&arguments...};
  check(cudaLaunchKernel(kernel, grid.blocks, grid.threads, addresses, grid.shared_bytes, queue.stream),
        "cudaLaunchKernel");
}

}  // namespace isoctx::detail
