#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/pinned_buffer.hpp>

#include "enqueue.hpp"
#include "pinned_cache.hpp"

namespace isoctx::detail {

PinnedBlock allocate_pinned(const Stream& stream, std::size_t bytes) {
  if (bytes == 0) return {};
  const Activation active{*stream.domain()};
  return {stream.domain()->native().pinned().take(bytes), {stream, bytes}};
}

void ReturnToPinnedCache::operator()(std::byte* memory) const noexcept {
  clean_up("free pinned memory",
           [&] { stream->domain()->native().pinned().give_back(memory, bytes, Enqueue{*stream}); });
}

bool is_pinned(std::span<const std::byte> host) {
  return host.empty() || (facts_of(&host.front()).type == CU_MEMORYTYPE_HOST &&
                          facts_of(&host.back()).type == CU_MEMORYTYPE_HOST);
}

}  // namespace isoctx::detail
