#pragma once

#include <cstdint>
#include <functional>
#include <isoctx/workspace.hpp>
#include <map>
#include <memory>
#include <mutex>

namespace isoctx::detail {

/// The untyped part of ReadOnly: one object for each memory space that asks.
class Replicas {
 public:
  using Build = std::function<std::shared_ptr<const void>(Workspace&)>;

  explicit Replicas(Build build);
  ~Replicas();
  Replicas(const Replicas&) = delete;
  Replicas& operator=(const Replicas&) = delete;

  [[nodiscard]] const void* on(Workspace& gpu);

 private:
  class Replica;

  Build build_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<Replica>> by_space_;
};

}  // namespace isoctx::detail
