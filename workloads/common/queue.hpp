#pragma once

#include <cuda.h>

#include <isoctx/device.hpp>

namespace isoctx::detail {

/// All that a kernel file needs of a Workspace, whose context the caller has activated.
struct Queue {
  CUstream stream;
  const Device& device;
};

}  // namespace isoctx::detail
