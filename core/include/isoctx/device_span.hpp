#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace isoctx {

/// Names the context that made a resource. All zero for memory that isoctx did not allocate.
struct Origin {
  std::uint64_t domain = 0;  ///< Domain::id().
  std::uint64_t space = 0;   ///< Equal for contexts that may use each other's memory.
};

/// A view of device memory: a std::span that the host cannot read, and that knows whose memory it shows.
template <class T>
class DeviceSpan {
 public:
  using element_type = T;

  DeviceSpan() = default;

  /// Views memory from any source, such as cudaMalloc or a tensor.
  DeviceSpan(T* data, std::size_t size, Origin origin = {}) noexcept : span_{data, size}, origin_{origin} {}

  template <class U>
    requires std::is_same_v<const U, T>
  DeviceSpan(DeviceSpan<U> other) noexcept : DeviceSpan{other.data(), other.size(), other.origin()} {}

  [[nodiscard]] T* data() const noexcept { return span_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return span_.size(); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return span_.size_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return span_.empty(); }
  [[nodiscard]] Origin origin() const noexcept { return origin_; }

  /// As std::span::subspan: the range must lie inside this one.
  [[nodiscard]] DeviceSpan subspan(std::size_t offset, std::size_t count = std::dynamic_extent) const {
    const auto part = span_.subspan(offset, count);
    return {part.data(), part.size(), origin_};
  }

  [[nodiscard]] auto bytes() const noexcept {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    return DeviceSpan<Byte>{reinterpret_cast<Byte*>(data()), size_bytes(), origin_};
  }

 private:
  std::span<T> span_;
  Origin origin_;
};

}  // namespace isoctx
