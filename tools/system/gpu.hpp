#pragma once

// What the driver and its management library (NVML) say about a GPU. Nothing here makes a context.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "results/result.hpp"

namespace isoctx::tools {

/// This release and the time.
[[nodiscard]] Provenance provenance();

/// The same with this GPU and its driver. Initialises CUDA, and throws Unavailable if there is no GPU.
[[nodiscard]] Provenance provenance(int device_number);

enum class Sampling : std::uint8_t {
  continuous,  ///< Every 2 ms, from a thread. A sample takes a lock in the driver: time some other run.
  at_ends,     ///< Disturbs nothing, and suits work that still holds its memory at the end.
};

/// Watches the memory in use on a GPU. It sees every process, so the GPU must be otherwise steady.
class MemoryWatch {
 public:
  /// Initialises CUDA, and throws Unavailable if there is no GPU.
  explicit MemoryWatch(int device_number, Sampling sampling = Sampling::continuous);
  ~MemoryWatch();

  /// The largest rise since the watch began. Empty if NVML cannot tell, as on a MIG instance.
  [[nodiscard]] std::optional<std::int64_t> stop();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace isoctx::tools
