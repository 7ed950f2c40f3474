#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <isoctx/device.hpp>
#include <isoctx/device_span.hpp>
#include <isoctx/settings.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace isoctx {
namespace detail {

class Compartment;
class NativeContext;

/// What the hooks keep for a domain. It ends first, while the rest of the domain still works.
class Attachment {
 public:
  virtual ~Attachment() = default;
};

}  // namespace detail

/// The identity of a context. Several domains may live in one CUcontext, so only a domain can name ours.
/// A model makes domains, a Context is the user's handle on one, and every resource keeps its own alive.
/// Thread-safe.
class Domain : public std::enable_shared_from_this<Domain> {
 public:
  Domain(std::shared_ptr<detail::NativeContext> native, std::unique_ptr<detail::Compartment> compartment,
         std::string_view model, const Settings& settings);
  ~Domain();
  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;

  /// The domain of this thread's innermost guard, or null.
  [[nodiscard]] static Domain* current() noexcept;

  /// Never reused within a process.
  [[nodiscard]] std::uint64_t id() const noexcept { return origin_.domain; }
  [[nodiscard]] Origin origin() const noexcept { return origin_; }
  /// For messages: "isolated context 3".
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
  [[nodiscard]] const Device& device() const noexcept;
  [[nodiscard]] CUcontext get() const noexcept;

  /// Waits for all work of this domain, which under `shared` is that of every thread.
  void synchronize();

  /// Throws WrongContext, naming `what` and both contexts, unless this domain may use what `owner` made.
  void require(Origin owner, std::string_view what) const;

  [[nodiscard]] detail::NativeContext& native() const noexcept { return *native_; }
  /// Null for a domain that has its whole CUcontext.
  [[nodiscard]] detail::Compartment* compartment() const noexcept { return compartment_.get(); }

  /// The one attachment, made from this domain on first use.
  template <class T>
  [[nodiscard]] T& attachment() {
    if (!has_attachment_.load(std::memory_order_acquire)) {
      std::call_once(attached_, [this] { attachment_ = std::make_unique<T>(*this); });
      has_attachment_ = true;
    }
    return static_cast<T&>(*attachment_);
  }

 private:
  std::shared_ptr<detail::NativeContext> native_;
  Origin origin_;
  std::string name_;
  Settings settings_;
  std::unique_ptr<detail::Compartment> compartment_;
  std::once_flag attached_;
  std::atomic<bool> has_attachment_ = false;  // Much cheaper to ask than the flag.
  std::unique_ptr<detail::Attachment> attachment_;
};

}  // namespace isoctx
