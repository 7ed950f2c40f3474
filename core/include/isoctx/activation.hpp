#pragma once

#include <cuda.h>

namespace isoctx {

class Domain;

namespace detail {

/// Makes a CUcontext current until the end of the scope, then restores the caller's, whatever the code in
/// between did to the driver's stack.
class [[nodiscard]] NativeScope {
 public:
  explicit NativeScope(CUcontext context);
  ~NativeScope();
  NativeScope(const NativeScope&) = delete;
  NativeScope& operator=(const NativeScope&) = delete;

 private:
  CUcontext previous_;
  bool pushed_;
};

/// The same for a domain, which must outlive the scope.
class [[nodiscard]] DomainScope {
 public:
  explicit DomainScope(Domain& domain);
  ~DomainScope();
  DomainScope(const DomainScope&) = delete;
  DomainScope& operator=(const DomainScope&) = delete;

  /// The domain that was current before, or null.
  [[nodiscard]] const Domain* outer() const noexcept { return previous_; }

 private:
  NativeScope native_;
  Domain*& current_;  // Finding a thread-local variable of a shared library takes a call.
  Domain* previous_;
};

/// Exempts this thread's calls from the ban that another thread's graph capture puts on waits and queries.
class [[nodiscard]] RelaxedCapture {
 public:
  RelaxedCapture();
  ~RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace detail

/// What an isoctx call holds while it talks to CUDA: its domain is alive and current, and other threads'
/// graph captures are left undisturbed. Throws ContextLost if foreign code has reset the context.
class [[nodiscard]] Activation {
 public:
  explicit Activation(Domain& domain);

 private:
  detail::DomainScope scope_;
  detail::RelaxedCapture capture_;
};

}  // namespace isoctx
