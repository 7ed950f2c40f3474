#pragma once

#include <cstddef>
#include <isoctx/device_span.hpp>
#include <isoctx/stream.hpp>
#include <memory>
#include <optional>
#include <type_traits>

namespace isoctx {
namespace detail {

/// count * size, or InvalidArgument if that overflows.
[[nodiscard]] std::size_t byte_count(std::size_t count, std::size_t size);

struct FreeInStreamOrder {
  std::optional<Stream> stream;
  std::size_t bytes = 0;
  void operator()(std::byte* memory) const noexcept;
};
using DeviceBlock = std::unique_ptr<std::byte, FreeInStreamOrder>;

[[nodiscard]] DeviceBlock allocate_device(const Stream& stream, std::size_t bytes);
/// Empties `block`, unless it throws.
[[nodiscard]] DeviceBlock hand_over(DeviceBlock& block, const Stream& to);

}  // namespace detail

/// Owns uninitialised device memory that is allocated and freed in the order of one stream: it may be
/// dropped, on any thread, while that stream's work still uses it, and dropping it waits for nobody.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Buffer {
 public:
  using element_type = T;

  Buffer() = default;
  Buffer(const Stream& stream, std::size_t count)
      : block_{detail::allocate_device(stream, detail::byte_count(count, sizeof(T)))} {}

  /// Takes `other` into the order of `stream`, after the work now queued on its old one. The contents are
  /// copied, to a new address, only if the two contexts cannot share memory or differ in allocator.
  Buffer(const Stream& stream, Buffer&& other) : block_{detail::hand_over(other.block_, stream)} {}

  [[nodiscard]] T* data() noexcept { return reinterpret_cast<T*>(block_.get()); }
  [[nodiscard]] const T* data() const noexcept { return reinterpret_cast<const T*>(block_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return block_ ? block_.get_deleter().bytes : 0; }
  [[nodiscard]] bool empty() const noexcept { return !block_; }

  [[nodiscard]] DeviceSpan<T> span() noexcept { return {data(), size(), origin()}; }
  [[nodiscard]] DeviceSpan<const T> span() const noexcept { return {data(), size(), origin()}; }
  operator DeviceSpan<T>() noexcept { return span(); }
  operator DeviceSpan<const T>() const noexcept { return span(); }

 private:
  [[nodiscard]] Origin origin() const noexcept {
    const auto& stream = block_.get_deleter().stream;
    return block_ && stream ? stream->domain()->origin() : Origin{};
  }

  detail::DeviceBlock block_;
};

}  // namespace isoctx
