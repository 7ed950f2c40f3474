#include "staging.hpp"

#include <algorithm>
#include <isoctx/detail/driver.hpp>

#include "enqueue.hpp"

namespace isoctx::detail {

void copy_async(const Stream& stream, std::span<const std::byte> from, std::span<std::byte> to) {
  if (from.empty()) return;
  driver().MemcpyAsync(address(to.data()), address(from.data()), from.size(), Enqueue{stream});
}

std::span<std::byte> Staging::claim(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  bytes = std::min(bytes, page_bytes);
  if (used_ + bytes > page_bytes) {
    const std::size_t next = (page_ + 1) % pages_.size();
    pages_[page_]->drained.record(stream_);
    if (pages_[next]) pages_[next]->drained.synchronize();
    page_ = next;
    used_ = 0;
  }
  auto& page = pages_[page_];
  if (!page) page = Page{{stream_, page_bytes}, Event{stream_.domain()}};
  const auto piece = std::span{page->memory}.subspan(used_, bytes);
  used_ += (bytes + alignment - 1) / alignment * alignment;
  return piece;
}

void Staging::upload(std::span<const std::byte> host, std::span<std::byte> device) {
  for (std::size_t done = 0; done < host.size();) {
    const auto piece = claim(host.size() - done);
    std::ranges::copy(host.subspan(done, piece.size()), piece.begin());
    copy_async(stream_, piece, device.subspan(done, piece.size()));
    done += piece.size();
  }
}

void Staging::download(std::span<const std::byte> device, std::span<std::byte> host) {
  if (device.empty()) return;
  std::span<const std::byte> arrived;
  for (std::size_t asked = 0; asked < device.size();) {
    const auto piece = claim(device.size() - asked);
    copy_async(stream_, device.subspan(asked, piece.size()), piece);
    std::ranges::copy(arrived, host.subspan(asked - arrived.size()).begin());
    stream_.synchronize();
    arrived = piece;
    asked += piece.size();
  }
  std::ranges::copy(arrived, host.last(arrived.size()).begin());
  rewind();
}

}  // namespace isoctx::detail
