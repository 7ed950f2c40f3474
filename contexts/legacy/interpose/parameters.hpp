#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "interpose/hook.hpp"

namespace isoctx::hooks {

/// The parameters of a kernel that have the size of a pointer. Larger structures are left out: their padding
/// may hold any old address.
[[nodiscard]] inline std::vector<std::size_t> pointer_parameters(CUfunction function) {
  std::vector<std::size_t> pointers;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  for (std::size_t i = 0; direct<cu::FuncGetParamInfo>(function, i, &offset, &bytes) == CUDA_SUCCESS; ++i) {
    if (bytes == sizeof(CUdeviceptr)) pointers.push_back(i);
  }
  return pointers;
}

/// The value of such an argument.
[[nodiscard]] inline CUdeviceptr address_in(const void* argument) noexcept {
  CUdeviceptr address = 0;
  std::memcpy(&address, argument, sizeof address);
  return address;
}

}  // namespace isoctx::hooks
