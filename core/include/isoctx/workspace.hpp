#pragma once

#include <cstddef>
#include <isoctx/activation.hpp>
#include <isoctx/buffer.hpp>
#include <isoctx/device_span.hpp>
#include <isoctx/error.hpp>
#include <isoctx/handle.hpp>
#include <isoctx/pinned_buffer.hpp>
#include <isoctx/stream.hpp>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace isoctx {
namespace detail {
class NestedUse;
}

/// Contiguous host memory: a vector, an array, a span or a PinnedBuffer.
template <class R>
concept HostRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R>;

/// Contiguous device memory: a Buffer or a DeviceSpan.
template <class R>
concept DeviceRange = std::convertible_to<R, DeviceSpan<const typename std::remove_cvref_t<R>::element_type>>;

template <DeviceRange R>
using DeviceValue = std::remove_const_t<typename std::remove_cvref_t<R>::element_type>;

/// One thread's stream, allocator, pinned staging and library handles in one context.
///
/// Every call acts in that context, whatever is current, and in the order of that stream. One thread uses
/// a workspace at a time; any thread may destroy it.
class Workspace {
 public:
  /// Works on a new stream. A Context converts to the argument.
  explicit Workspace(std::shared_ptr<Domain> domain);
  /// Works on an existing stream.
  explicit Workspace(Stream stream);
  Workspace(Workspace&&) noexcept;
  Workspace& operator=(Workspace&&) noexcept;
  ~Workspace();

  [[nodiscard]] const Stream& stream() const noexcept;
  [[nodiscard]] const std::shared_ptr<Domain>& domain() const noexcept { return stream().domain(); }
  [[nodiscard]] const Device& device() const noexcept { return domain()->device(); }

  /// Makes the context current for a scope, for launches and library calls outside a guard.
  [[nodiscard]] Activation activate() const { return Activation{*domain()}; }

  /// Blocks until the work queued here, and before that on the default stream, has ended; throws its errors.
  void synchronize();

  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count) const {
    return {stream(), count};
  }

  template <class T>
  [[nodiscard]] PinnedBuffer<T> allocate_pinned(std::size_t count) const {
    return {stream(), count};
  }

  /// Takes over another workspace's buffer, in stream order, under any model.
  template <class T>
  [[nodiscard]] Buffer<T> receive(Buffer<T>&& buffer) const {
    return {stream(), std::move(buffer)};
  }

  /// Queues a copy to the device. `from` may be changed as soon as the call returns. Sizes must be equal.
  template <HostRange R>
  void upload(const R& from, DeviceSpan<std::ranges::range_value_t<R>> to) {
    upload_bytes(std::as_bytes(std::span{from}), to.bytes());
  }

  template <HostRange R>
  [[nodiscard]] auto upload(const R& from) {
    auto buffer = allocate<std::ranges::range_value_t<R>>(std::ranges::size(from));
    upload(from, buffer.span());
    return buffer;
  }

  /// Copies to the host, and returns when the data is there. Sizes must be equal.
  template <HostRange R>
  void download(DeviceSpan<const std::ranges::range_value_t<R>> from, R&& to) {
    download_bytes(from.bytes(), std::as_writable_bytes(std::span{to}));
  }

  template <DeviceRange R>
  [[nodiscard]] std::vector<DeviceValue<R>> download(const R& from) {
    std::vector<DeviceValue<R>> host(from.size());
    download(from, host);
    return host;
  }

  /// Queues a copy within the device. Sizes must be equal.
  template <DeviceRange R>
  void copy(const R& from, DeviceSpan<DeviceValue<R>> to) const {
    require(from, "the source");
    require(to, "the destination");
    copy_bytes({reinterpret_cast<const std::byte*>(from.data()), from.size_bytes()}, raw(to));
  }

  /// Queues a copy from pinned memory, which must stay as it is until the stream has passed this point.
  template <HostRange R>
  void upload_async(const R& from, DeviceSpan<std::ranges::range_value_t<R>> to) const {
    require(to, "the destination");
    copy_bytes(std::as_bytes(std::span{from}), raw(to));
  }

  /// Queues a copy to pinned memory, which holds the data once the stream has passed this point.
  template <HostRange R>
  void download_async(DeviceSpan<const std::ranges::range_value_t<R>> from, R&& to) const {
    require(from, "the source");
    copy_bytes(raw(from), std::as_writable_bytes(std::span{to}));
  }

  /// Queues the clearing of every byte.
  template <DeviceRange R>
  void zero(R&& range) const {
    zero_bytes(DeviceSpan<DeviceValue<R>>{range}.bytes());
  }

  /// Throws InvalidArgument, naming `what`, unless kernels of this context may address all of `range`.
  template <DeviceRange R>
  void require(const R& range, std::string_view what) const {
    require_bytes(DeviceSpan<const DeviceValue<R>>{range}.bytes(), what);
  }

  /// This workspace's handle of type H for `key`, borrowed on first use from the pool of the CUcontext. It
  /// comes reset and bound to the stream, and is the caller's alone until return_handles().
  template <class H, class... Key>
    requires PooledHandle<H, Key...>
  [[nodiscard]] H& handle(const Key&... key) {
    const detail::KeyedRequest<H, Key...> request{key...};
    return static_cast<detail::KeyedHandle<H, Key...>&>(borrow(request)).handle;
  }

  /// Gives all handles back; work queued with them may still run. The destructor does this too, as do
  /// WorkerPool after each task and ThreadContexts at the end of each visit.
  void return_handles() noexcept;

 private:
  friend class detail::NestedUse;
  struct State;

  template <class T>
  static auto raw(DeviceSpan<T> span) noexcept {
    return std::span{span.bytes().data(), span.size_bytes()};
  }

  void upload_bytes(std::span<const std::byte> from, DeviceSpan<std::byte> to);
  void download_bytes(DeviceSpan<const std::byte> from, std::span<std::byte> to);
  void copy_bytes(std::span<const std::byte> from, std::span<std::byte> to) const;
  void zero_bytes(DeviceSpan<std::byte> range) const;
  void require_bytes(DeviceSpan<const std::byte> range, std::string_view what) const;
  detail::AnyHandle& borrow(const detail::HandleRequest& request);

  std::unique_ptr<State> state_;
};

}  // namespace isoctx
