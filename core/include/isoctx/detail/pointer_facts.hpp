#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <isoctx/detail/driver.hpp>
#include <span>

namespace isoctx::detail {

/// What the driver knows of an address. The type of ordinary host memory is zero.
struct PointerFacts {
  unsigned type = 0;            ///< A CUmemorytype.
  CUcontext context = nullptr;  ///< Null for pool memory, which belongs to no context.
  unsigned managed = 0;
  int device = 0;
  CUdeviceptr start = 0;  ///< Of the allocation.
  std::size_t bytes = 0;
};

[[nodiscard]] inline PointerFacts facts_of(const void* pointer) {
  PointerFacts facts;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_CONTEXT,
                   CU_POINTER_ATTRIBUTE_IS_MANAGED,       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, asked.size()> answers{&facts.type,   &facts.context, &facts.managed,
                                          &facts.device, &facts.start,   &facts.bytes};
  driver().PointerGetAttributes(asked.size(), asked.data(), answers.data(), address(pointer));
  return facts;
}

/// Throws InvalidArgument for memory that the host cannot touch.
inline void require_host_memory(std::span<const std::byte> range) {
  if (range.empty()) return;
  if (const auto facts = facts_of(range.data()); facts.type == CU_MEMORYTYPE_DEVICE && facts.managed == 0) {
    throw InvalidArgument{"device memory was given where host memory is needed; pass it as a DeviceSpan"};
  }
}

}  // namespace isoctx::detail
