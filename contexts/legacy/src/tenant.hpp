#pragma once

#include <atomic>
#include <cstdint>
#include <isoctx/domain.hpp>
#include <vector>

#include "inheritance.hpp"
#include "instances.hpp"
#include "resource.hpp"
#include "runtime_states.hpp"

namespace isoctx::hooks {

/// What hooked code has in a domain. Thread-safe.
class Tenant final : public detail::Attachment {
 public:
  explicit Tenant(Domain& domain) : domain_{domain}, inheritance_{domain}, instances_{domain, inheritance_} {}
  ~Tenant() override;
  Tenant(const Tenant&) = delete;
  Tenant& operator=(const Tenant&) = delete;

  [[nodiscard]] static Tenant& of(Domain& domain) { return domain.attachment<Tenant>(); }

  [[nodiscard]] Domain& domain() const noexcept { return domain_; }
  [[nodiscard]] Inheritance& inheritance() noexcept { return inheritance_; }
  [[nodiscard]] Instances& instances() noexcept { return instances_; }
  [[nodiscard]] RuntimeStates& runtime_states() noexcept { return runtime_states_; }

  /// Waits for the domain's work and reports on its globals, before it ends or is reset.
  void settle();
  /// Ends what was made in it, in such a way that a later use is noticed, and returns the list.
  std::vector<Resource> bury_holdings();
  /// The same for its instances of the program's code. The list has the globals that were looked up.
  std::vector<Resource> bury_code();
  /// What cudaDeviceReset does to a context, for a compartment and nobody else in its CUcontext.
  void reset();

  /// Whether the program means this domain by `context`, where null is the current one.
  [[nodiscard]] bool is_named_by(CUcontext context) const noexcept {
    return context == nullptr || context == domain_.get() || context == stands_for;
  }

  CUcontext stands_for = nullptr;  ///< The primary context, if this is a thread's created one in its place.
  int virtual_gpu = 0;             ///< Set before any other thread sees the domain.
  std::atomic<std::uint64_t> virtual_peers = 0;  ///< A bit for each that access has been enabled to.

 private:
  Domain& domain_;
  Inheritance inheritance_;
  Instances instances_;
  RuntimeStates runtime_states_;
};

}  // namespace isoctx::hooks
