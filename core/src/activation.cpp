#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/domain.hpp>
#include <ranges>
#include <utility>
#include <vector>

namespace isoctx {
namespace {

using detail::current_context;
using detail::driver;

thread_local Domain* current_domain = nullptr;

CUcontext pop() {
  CUcontext context = nullptr;
  driver().CtxPopCurrent(&context);
  return context;
}

/// Undoes one push onto `previous`, and any that foreign code left above it.
[[gnu::noinline]] void unwind_to(CUcontext previous) {
  std::vector<CUcontext> popped;
  for (CUcontext top = current_context(); top != nullptr;) {
    CUcontext gone = pop();
    top = current_context();
    if (top == previous) return;
    popped.push_back(gone);
  }
  // Foreign code popped our entry itself, so what came off just now was the caller's.
  for (CUcontext context : popped | std::views::reverse) driver().CtxPushCurrent(context);
  if (current_context() != previous) driver().CtxPushCurrent(previous);
}

Domain& alive(Domain& domain) {
  domain.native().require_alive();
  return domain;
}

}  // namespace

namespace detail {

NativeScope::NativeScope(CUcontext context) : previous_{current_context()}, pushed_{context != previous_} {
  if (pushed_) driver().CtxPushCurrent(context);
}

NativeScope::~NativeScope() {
  clean_up("restore the caller's context", [this] {
    if (pushed_) {
      unwind_to(previous_);
    } else if (current_context() != previous_) {
      driver().CtxSetCurrent(previous_);
    }
  });
}

DomainScope::DomainScope(Domain& domain)
    : native_{domain.get()}, current_{current_domain}, previous_{std::exchange(current_, &domain)} {}

DomainScope::~DomainScope() { current_ = previous_; }

RelaxedCapture::RelaxedCapture() { driver().ThreadExchangeStreamCaptureMode(&mode_); }

RelaxedCapture::~RelaxedCapture() {
  clean_up("restore the capture mode", [this] { driver().ThreadExchangeStreamCaptureMode(&mode_); });
}

}  // namespace detail

Activation::Activation(Domain& domain) : scope_{alive(domain)} {}

Domain* Domain::current() noexcept { return current_domain; }

}  // namespace isoctx
