#pragma once

#include <array>
#include <cstddef>
#include <isoctx/event.hpp>
#include <isoctx/pinned_buffer.hpp>
#include <isoctx/stream.hpp>
#include <optional>
#include <span>

namespace isoctx::detail {

/// Queues a copy between any two kinds of memory.
void copy_async(const Stream& stream, std::span<const std::byte> from, std::span<std::byte> to);

/// Moves ordinary host memory through a small ring of pinned pages, so that the host's copy of one piece
/// overlaps the transfer of another and neither holds the driver's own staging, which all threads share.
class Staging {
 public:
  explicit Staging(Stream stream) : stream_{std::move(stream)} {}

  /// Returns when `host` has been read.
  void upload(std::span<const std::byte> host, std::span<std::byte> device);
  /// Returns when `host` has been written.
  void download(std::span<const std::byte> device, std::span<std::byte> host);

  /// For when the stream has drained. Starting over lets a repeated call do without pinning more pages.
  void rewind() noexcept { page_ = used_ = 0; }

  static constexpr std::size_t page_bytes = std::size_t{1} << 20U;

 private:
  struct Page {
    PinnedBuffer<std::byte> memory;
    Event drained;
  };

  /// At most a page of pinned memory that no queued copy uses.
  [[nodiscard]] std::span<std::byte> claim(std::size_t bytes);

  Stream stream_;
  std::array<std::optional<Page>, 4> pages_;
  std::size_t page_ = 0;
  std::size_t used_ = 0;
};

}  // namespace isoctx::detail
