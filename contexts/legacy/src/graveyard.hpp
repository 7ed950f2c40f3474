#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <isoctx/domain.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "residence.hpp"
#include "resource.hpp"

namespace isoctx::hooks {

/// What has ended with a thread or in its reset, so that a later use of it stops the program. Thread-safe.
///
/// The driver would give the next allocation the same address, and an old pointer would then read new data
/// in silence. So freed addresses are reserved, and blocks too small for that are held back for a while.
class Graveyard {
 public:
  /// Releases a resource of such a domain, as Resource::release does.
  void bury(Domain& domain, const Resource& resource);
  /// Notes variables that are about to end. A compartment's modules are taken and held back until the next
  /// such call for its place, or the next thread's variables would get their addresses.
  void bury_globals(Domain& domain, Place place, const std::vector<Resource>& globals);
  /// Reserves the addresses of memory that the driver has taken back, where it can.
  void fence(const void* memory);
  /// The driver has reset a context, and so freed what was held back in it.
  void note_reset();
  /// Drops the graves under a new resource.
  void forget(const void* handle, std::size_t bytes = 0);

  [[nodiscard]] bool has(Kind kind, const void* handle);
  /// These stop the program if the argument is in a grave.
  void require_memory(const void* address);
  void require_handle(Kind kind, const void* handle);

 private:
  struct Grave : Resource {
    bool freed = false;
    std::shared_ptr<void> reservation{};
  };
  struct HeldBack {
    Resource block;
    std::shared_ptr<detail::NativeContext> context;
  };

  struct HeldBackCode {
    std::vector<Resource> globals;
    std::vector<detail::Remains> modules;
    std::shared_ptr<detail::NativeContext> context;
  };

  void dig(const Resource& resource);
  [[nodiscard]] const Grave* find(const void* address);
  void hold_back(Domain& domain, const Resource& block);

  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::map<const void*, Grave> graves_;
  std::deque<const void*> oldest_first_;
  std::deque<HeldBack> held_back_;
  std::size_t held_back_bytes_ = 0;
  std::map<Place, HeldBackCode> held_back_code_;
};

[[nodiscard]] Graveyard& graveyard();

}  // namespace isoctx::hooks
