#pragma once

#include <cuda.h>

#include <concepts>

namespace isoctx::hooks {

/// The descriptions of 2-D and 3-D copies.
template <class T>
concept PitchedCopy = requires(T copy) { copy.dstMemoryType; };

[[nodiscard]] constexpr bool is_address(CUmemorytype type) noexcept {
  return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED;
}

/// Given the first argument of a copy or fill, the device address that it writes to, or zero.
[[nodiscard]] constexpr CUdeviceptr destination(CUdeviceptr first) noexcept { return first; }

template <class T>
[[nodiscard]] constexpr CUdeviceptr destination(T* first) noexcept {
  if constexpr (PitchedCopy<T>) {
    if (first != nullptr && is_address(first->dstMemoryType)) return first->dstDevice;
  }
  return 0;
}

/// The device address that such a copy reads, or zero.
[[nodiscard]] constexpr CUdeviceptr source(const PitchedCopy auto* copy) noexcept {
  return copy != nullptr && is_address(copy->srcMemoryType) ? copy->srcDevice : 0;
}

}  // namespace isoctx::hooks
