#pragma once

// Host twins of the workloads' kernels take their place in a build with ISOCTX_KERNELS off. They touch the
// same memory at the same point of a simulated stream, so the sanitizers judge the host logic that queues
// them.

#include <complex>
#include <functional>
#include <memory>

#include "native.hpp"
#include "support/foreign.hpp"

namespace isoctx::detail {

inline void queue_twin(const Queue& queue, std::function<void()> kernel) {
  using Kernel = std::function<void()>;
  static const auto launch = ISOCTX_FOREIGN(LaunchHostFunc, 10000);
  auto owned = std::make_unique<Kernel>(std::move(kernel));
  launch(
      queue.stream, [](void* queued) { (*std::unique_ptr<Kernel>{static_cast<Kernel*>(queued)})(); },
      owned.get());
  std::ignore = owned.release();
}

inline std::complex<double> number(const auto& pair) { return {pair.x, pair.y}; }

inline double2 as_double2(std::complex<double> value) { return {value.real(), value.imag()}; }

inline float2 as_float2(std::complex<double> value) {
  return {static_cast<float>(value.real()), static_cast<float>(value.imag())};
}

}  // namespace isoctx::detail
