#include "pinned_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>

namespace isoctx::detail {
namespace {

/// Idle pages beyond this are unpinned, oldest first, before more are pinned.
constexpr std::size_t most_idle_bytes = std::size_t{1} << 30U;

/// Rounds up to one of four sizes per octave, so that similar requests share blocks.
std::size_t capacity_for(std::size_t bytes) {
  const std::size_t step = std::max(std::bit_floor(bytes) / 4, std::size_t{4096});
  return (bytes + step - 1) / step * step;
}

}  // namespace

void PinnedCache::Unpin::operator()(std::byte* memory) const noexcept {
  clean_up("free pinned memory", [&] { driver().MemFreeHost(memory); });
}

std::byte* PinnedCache::take(std::size_t bytes) {
  const std::size_t capacity = capacity_for(bytes);
  std::list<Idle> surplus;  // Freed after the lock is gone.
  {
    const std::scoped_lock lock{mutex_};
    const auto fit = std::ranges::find_if(idle_, [&](const Idle& block) {
      return block.capacity == capacity && reached(block.last_use.get());
    });
    if (fit != idle_.end()) {
      std::byte* memory = fit->memory.release();
      idle_bytes_ -= capacity;
      idle_.erase(fit);
      return memory;
    }
    while (idle_bytes_ > most_idle_bytes) {
      idle_bytes_ -= idle_.front().capacity;
      surplus.splice(surplus.end(), idle_, idle_.begin());
    }
  }
  surplus.clear();
  void* memory = nullptr;
  check(driver().MemHostAlloc.unchecked(&memory, capacity,
                                        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
        fmt::format("cuMemHostAlloc of {} bytes", capacity));
  return static_cast<std::byte*>(memory);
}

void PinnedCache::give_back(std::byte* memory, std::size_t bytes, CUstream stream) {
  Idle block{std::unique_ptr<std::byte, Unpin>{memory}, capacity_for(bytes)};
  block.last_use = make_event();
  driver().EventRecord(block.last_use.get(), stream);
  const std::scoped_lock lock{mutex_};
  idle_bytes_ += block.capacity;
  idle_.push_back(std::move(block));
}

}  // namespace isoctx::detail
