#pragma once

// What the host code hands to kernel files, in their types.

#include <vector_types.h>

#include <complex>
#include <isoctx/workspace.hpp>

#include "queue.hpp"

namespace isoctx::detail {

[[nodiscard]] inline Queue queue_of(const Workspace& gpu) { return {gpu.stream().get(), gpu.device()}; }

inline float2* native(std::complex<float>* numbers) { return reinterpret_cast<float2*>(numbers); }
inline double2* native(std::complex<double>* numbers) { return reinterpret_cast<double2*>(numbers); }
inline const float2* native(const std::complex<float>* numbers) {
  return reinterpret_cast<const float2*>(numbers);
}
inline const double2* native(const std::complex<double>* numbers) {
  return reinterpret_cast<const double2*>(numbers);
}

}  // namespace isoctx::detail
