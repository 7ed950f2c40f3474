#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>

namespace isoctx {

/// What a GPU is and how much it can hold.
struct Device {
  int ordinal;
  CUdevice handle;
  std::string name;
  int compute_capability;  ///< 90 for 9.0.
  int multiprocessors;
  std::size_t memory_bytes;
  std::size_t l2_bytes;
  std::size_t shared_bytes_per_block;  ///< The most that a kernel may opt in to.

  [[nodiscard]] int attribute(CUdevice_attribute which) const;
};

/// How many GPUs the driver shows. Throws Unavailable, with the reason, if it shows none or is missing.
/// Like the other calls here it is thread-safe and makes no context.
[[nodiscard]] int device_count();

/// The GPU with this number. The reference is valid until the process ends.
[[nodiscard]] const Device& device(int ordinal);

/// The newest CUDA version that the driver supports: 13000 for 13.0.
[[nodiscard]] int driver_version();

}  // namespace isoctx
