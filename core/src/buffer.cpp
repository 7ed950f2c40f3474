#include <fmt/core.h>

#include <isoctx/allocator.hpp>
#include <isoctx/buffer.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/raw_handles.hpp>

#include "enqueue.hpp"

namespace isoctx::detail {
namespace {

Allocator* host_allocator(const Stream& stream) { return stream.domain()->settings().allocator.get(); }

DeviceBlock allocate_from(Allocator& host, const Stream& stream, std::size_t bytes) {
  DeviceBlock block{static_cast<std::byte*>(host.allocate(bytes, Enqueue{stream})), {stream, bytes}};
  if (!block) {
    throw OutOfMemory{fmt::format("the program's allocator has no {} bytes", bytes),
                      CUDA_ERROR_OUT_OF_MEMORY};
  }
  if (address(block.get()) % Allocator::alignment != 0) {
    throw InvalidArgument{fmt::format("the program's allocator gave memory that is not aligned to {} bytes",
                                      Allocator::alignment)};
  }
  return block;
}

}  // namespace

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
  if (auto* host = host_allocator(stream)) return allocate_from(*host, stream, bytes);
  const Enqueue queue{stream};
  CUdeviceptr memory = 0;
  NativeContext& native = stream.domain()->native();
  const auto allocate = [&] {
    return driver().MemAllocFromPoolAsync.unchecked(&memory, bytes, native.memory(), queue);
  };
  CUresult status = allocate();
  if (status == CUDA_ERROR_OUT_OF_MEMORY && !capturing(queue)) {
    // The pool can give freed blocks back to the device only once the host has seen the stream pass them.
    synchronize(queue, stream.domain()->settings().wait);
    native.neighbourhood().release_all();
    driver().MemPoolTrimTo(native.memory(), 0);
    status = allocate();
  }
  if (status != CUDA_SUCCESS) check(status, fmt::format("cuMemAllocFromPoolAsync of {} bytes", bytes));
  return {pointer(memory), {stream, bytes}};
}

void FreeInStreamOrder::operator()(std::byte* memory) const noexcept {
  clean_up("free device memory", [&] {
    const Enqueue queue{*stream};
    if (auto* host = host_allocator(*stream)) return host->deallocate(memory, bytes, queue);
    driver().MemFreeAsync(address(memory), queue);
  });
}

DeviceBlock hand_over(DeviceBlock& block, const Stream& to) {
  if (!block) return {};
  auto& [from, bytes] = block.get_deleter();
  if (from->domain()->origin().space == to.domain()->origin().space &&
      host_allocator(*from) == host_allocator(to)) {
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
