#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace isoctx::detail {

/// One column of a row-major array in device memory, from some row on. A row's address costs one instruction.
/// Rows must be shorter than 4 GiB.
template <class T>
class Column {
 public:
  __device__ Column(T* array, std::size_t first_row, std::uint32_t width, std::uint32_t column)
      : top_{reinterpret_cast<std::uintptr_t>(array + first_row * width + column)},
        pitch_{width * std::uint32_t{sizeof(T)}} {
    asm("" : "+l"(top_));  // Keeps the compiler from taking the sum apart and forming it again for each row.
  }

  __device__ T* row(std::uint32_t index) const {
    auto* address = reinterpret_cast<T*>(top_ + std::uint64_t{index} * pitch_);
    __builtin_assume(__isGlobal(address));
    return address;
  }

 private:
  std::uintptr_t top_;
  std::uint32_t pitch_;
};

}  // namespace isoctx::detail
