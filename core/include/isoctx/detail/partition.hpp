#pragma once

#include <cuda.h>

#include <isoctx/device.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace isoctx::detail {

/// A set of multiprocessors, reserved as a green context. Work runs there if its stream was made here; the
/// primary context stays current, so any number of threads can use one partition. Thread-safe.
class Partition {
 public:
  /// At least `multiprocessors` that no other partition has. When too few are left it logs a warning and
  /// returns the partition with the fewest users. The primary context must outlive the result.
  [[nodiscard]] static std::shared_ptr<Partition> reserve(const Device& device, unsigned multiprocessors);

  Partition(const Device& device, std::vector<CUdevResource> groups);
  ~Partition();
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  [[nodiscard]] CUstream create_stream(unsigned flags, int priority);

 private:
  CUgreenCtx green_ = nullptr;
  std::mutex current_;  // A green context may be current to one thread at a time.
};

}  // namespace isoctx::detail
