#pragma once

#include <cuda_runtime_api.h>

#include <isoctx/error.hpp>

namespace isoctx {

/// Throws unless a runtime-API call succeeded.
inline void check(cudaError_t status, std::string_view call = {},
                  std::source_location where = std::source_location::current()) {
  // The runtime gives a failure that it shares with the driver the driver's number.
  if (status != cudaSuccess) {
    detail::raise({call, where, status, cudaGetErrorName(status), static_cast<CUresult>(status)});
  }
}

}  // namespace isoctx
