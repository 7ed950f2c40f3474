#pragma once

#include <cstddef>
#include <isoctx/buffer.hpp>
#include <isoctx/stream.hpp>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

namespace isoctx {
namespace detail {

struct ReturnToPinnedCache {
  std::optional<Stream> stream;
  std::size_t bytes = 0;
  void operator()(std::byte* memory) const noexcept;
};
using PinnedBlock = std::unique_ptr<std::byte, ReturnToPinnedCache>;

[[nodiscard]] PinnedBlock allocate_pinned(const Stream& stream, std::size_t bytes);

/// Whether the GPU can reach this host memory directly. Needs a current context.
[[nodiscard]] bool is_pinned(std::span<const std::byte> host);

}  // namespace detail

/// Owns uninitialised page-locked host memory, which every context copies at the link's full speed and which
/// kernels can address. It may be dropped, on any thread, while work on its stream still uses it: the
/// context keeps the pages for reuse after that work, since a real free would wait for every thread.
template <class T>
  requires std::is_trivially_copyable_v<T>
class PinnedBuffer {
 public:
  using value_type = T;

  PinnedBuffer() = default;
  PinnedBuffer(const Stream& stream, std::size_t count)
      : block_{detail::allocate_pinned(stream, detail::byte_count(count, sizeof(T)))} {}

  [[nodiscard]] T* data() noexcept { return reinterpret_cast<T*>(block_.get()); }
  [[nodiscard]] const T* data() const noexcept { return reinterpret_cast<const T*>(block_.get()); }
  [[nodiscard]] std::size_t size() const noexcept {
    return block_ ? block_.get_deleter().bytes / sizeof(T) : 0;
  }
  [[nodiscard]] bool empty() const noexcept { return !block_; }

  [[nodiscard]] T* begin() noexcept { return data(); }
  [[nodiscard]] const T* begin() const noexcept { return data(); }
  [[nodiscard]] T* end() noexcept { return data() + size(); }
  [[nodiscard]] const T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t i) noexcept { return data()[i]; }
  const T& operator[](std::size_t i) const noexcept { return data()[i]; }

 private:
  detail::PinnedBlock block_;
};

}  // namespace isoctx
