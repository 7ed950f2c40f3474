#pragma once

#include <cuda.h>

#include <cstddef>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/device.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace isoctx::detail {

/// A set of multiprocessors, as a green context. Work runs there if its stream was made here; the primary
/// context stays current, so any number of threads can use one partition. Thread-safe.
class Partition {
 public:
  Partition(const Device& device, std::vector<CUdevResource> groups);
  ~Partition();
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  [[nodiscard]] RawStream create_stream(unsigned flags, int priority);

 private:
  CUgreenCtx green_ = nullptr;
  std::mutex current_;  // A green context may be current to one thread at a time.
};

/// Lends out the multiprocessors of one primary context, and must outlive the loans. Thread-safe.
///
/// A partition that comes back is kept for the next borrower, since the driver holds on to some MiB for each
/// green context that it has ever made, until the primary one ends.
class Partitions {
 public:
  explicit Partitions(const Device& device) : device_{device} {}

  /// At least `multiprocessors` that no other loan has. When too few are left it logs a warning and returns
  /// the loan with the fewest users.
  [[nodiscard]] std::shared_ptr<Partition> reserve(unsigned multiprocessors);

 private:
  /// One of the smallest sets into which the driver splits a device, and who has it.
  struct Group {
    CUdevResource resource;
    std::weak_ptr<Partition> loan{};
  };

  void split();
  [[nodiscard]] std::shared_ptr<Partition> lend(const std::vector<std::size_t>& groups);
  [[nodiscard]] std::shared_ptr<Partition> least_used() const;

  const Device& device_;
  std::mutex mutex_;
  std::vector<Group> groups_;
  std::map<std::vector<std::size_t>, Partition> by_groups_;
  bool warned_ = false;
};

}  // namespace isoctx::detail
