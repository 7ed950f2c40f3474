#include <fmt/core.h>

#include <isoctx/buffer.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>

#include "enqueue.hpp"

namespace isoctx::detail {

std::size_t byte_count(std::size_t count, std::size_t size) {
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) {
    throw InvalidArgument{
        fmt::format("{} elements of {} bytes are more than memory can address", count, size)};
  }
  return bytes;
}

DeviceBlock allocate_device(const Stream& stream, std::size_t bytes) {
  if (bytes == 0) return {};
  const Enqueue queue{stream};
  CUdeviceptr memory = 0;
  const CUresult status =
      driver().MemAllocFromPoolAsync.unchecked(&memory, bytes, stream.domain()->native().memory(), queue);
  if (status != CUDA_SUCCESS) check(status, fmt::format("cuMemAllocFromPoolAsync of {} bytes", bytes));
  return {pointer(memory), {stream, bytes}};
}

void FreeInStreamOrder::operator()(std::byte* memory) const noexcept {
  clean_up("free device memory", [&] { driver().MemFreeAsync(address(memory), Enqueue{*stream}); });
}

DeviceBlock hand_over(DeviceBlock& block, const Stream& to) {
  if (!block) return {};
  auto& [from, bytes] = block.get_deleter();
  if (from->domain()->origin().space == to.domain()->origin().space) {
    to.wait(*from);
    from = to;
    return std::move(block);
  }
  DeviceBlock copy = allocate_device(to, bytes);
  to.wait(*from);
  driver().MemcpyPeerAsync(address(copy.get()), to.domain()->get(), address(block.get()),
                           from->domain()->get(), bytes, Enqueue{to});
  from->wait(to);
  block = {};
  return copy;
}

}  // namespace isoctx::detail
