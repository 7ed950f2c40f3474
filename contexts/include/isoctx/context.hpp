#pragma once

#include <cuda.h>

#include <cstdint>
#include <isoctx/activation.hpp>
#include <isoctx/domain.hpp>
#include <isoctx/model.hpp>
#include <isoctx/settings.hpp>
#include <memory>
#include <utility>

namespace isoctx {

struct ContextOptions {
  Model model = default_model();
  int device = 0;
  Settings settings{};
};

/// A handle on a context. Copies refer to the same one, which ends when the last handle and the last
/// resource made in it have gone. Making or ending one leaves the current context as it was. Thread-safe.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});

  /// Refers to a CUcontext that the caller keeps alive for as long as any copy or resource uses it.
  [[nodiscard]] static Context from_native_handle(CUcontext context, const Settings& settings = {});

  /// Unique, unlike the CUcontext, which all `shared` and `light` contexts of a device have in common.
  [[nodiscard]] std::uint64_t id() const noexcept { return domain_->id(); }
  [[nodiscard]] CUcontext get() const noexcept { return domain_->get(); }
  [[nodiscard]] const Device& device() const noexcept { return domain_->device(); }

  /// Waits for all work of this context, which under `shared` is that of every thread.
  void synchronize() const { domain_->synchronize(); }

  [[nodiscard]] const std::shared_ptr<Domain>& domain() const noexcept { return domain_; }
  /// Lets a Workspace, Stream or Event be made from a Context.
  operator std::shared_ptr<Domain>() const noexcept { return domain_; }

  friend bool operator==(const Context&, const Context&) = default;

 private:
  struct Adopt {};
  Context(Adopt /*tag*/, std::shared_ptr<Domain> domain) : domain_{std::move(domain)} {}

  std::shared_ptr<Domain> domain_;
};

/// Makes a context current until the end of the scope, then restores the caller's. Survives code inside
/// the scope that calls cudaSetDevice or pushes without popping. Must end on the thread that made it.
class [[nodiscard]] ContextGuard {
 public:
  explicit ContextGuard(const Context& context) : scope_{*context.domain()} {
    if (scope_.outer() != context.domain().get()) kept_ = context.domain();
  }

 private:
  std::shared_ptr<Domain> kept_;  // Null where an outer scope keeps it already.
  detail::DomainScope scope_;
};

}  // namespace isoctx
