#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

namespace isoctx {

class Allocator;

/// How a host thread waits for the GPU.
enum class Wait : std::uint8_t {
  spin,   ///< Lowest latency; the thread keeps its core busy.
  sleep,  ///< Almost no CPU time; waking takes some tens of microseconds.
};

/// Which code launches kernels in a context.
enum class Launches : std::uint8_t {
  any,          ///< Also runtime-API code, so `light` and `partitioned` need the hooks.
  isoctx_only,  ///< Only isoctx: its workloads, Module, and library handles from a Workspace.
};

/// What can be tuned about a context, whatever makes it.
struct Settings {
  Wait wait = Wait::spin;
  /// The most handles of each library in one CUcontext. A workspace that finds all lent waits for one, so a
  /// task should not wait for another while it holds any.
  std::size_t max_handles = std::numeric_limits<std::size_t>::max();
  /// The multiprocessors that a `partitioned` context reserves, rounded up to the device's granule.
  unsigned multiprocessors = 8;
  Launches launches = Launches::any;
  /// Where device memory comes from. Null means a stream-ordered pool of isoctx's own.
  std::shared_ptr<Allocator> allocator{};
};

}  // namespace isoctx
