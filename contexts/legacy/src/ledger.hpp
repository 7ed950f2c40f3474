#pragma once

#include <cuda.h>

#include <cstdint>
#include <isoctx/domain.hpp>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "resource.hpp"

namespace isoctx::hooks {

/// A resource and the domain in which it was made.
struct Holding : Resource {
  std::uint64_t owner_id;
  std::weak_ptr<Domain> owner;
  bool for_all_threads;  ///< A library may use it for every thread, so it outlives a compartment.
  std::shared_ptr<Domain> kept_owner{};  ///< Set when it is to outlive its thread.
};

/// Every resource that was made in a domain through the hooks. Thread-safe.
class Ledger {
 public:
  void add(Domain& owner, const Resource& resource, bool for_all_threads);

  /// The holding whose handle or memory is at `address`.
  [[nodiscard]] std::optional<Holding> find(const void* address) const;
  /// Takes out the holding of this kind that has exactly this handle.
  std::optional<Holding> remove(Kind kind, const void* handle);
  /// Takes out a module's functions.
  void remove_functions(CUmodule module);

  /// Takes out all that ends with `owner`.
  [[nodiscard]] std::vector<Resource> remove_all(const Domain& owner);
  /// Has those holdings keep `owner` alive instead.
  void keep(const std::shared_ptr<Domain>& owner);

 private:
  mutable std::shared_mutex mutex_;
  std::map<const void*, Holding> holdings_;
};

[[nodiscard]] Ledger& ledger();

}  // namespace isoctx::hooks
