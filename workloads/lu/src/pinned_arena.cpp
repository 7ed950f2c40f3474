#include "pinned_arena.hpp"

#include <algorithm>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/error.hpp>
#include <utility>

#include "kernels.hpp"

namespace isoctx::detail::lu {
namespace {

constexpr std::size_t cache_line = 128;
constexpr std::size_t most_page_bytes = std::size_t{4} << 20U;
constexpr std::size_t fewest_pages = 8;  // In a budget, so that some fill while others are solved.

}  // namespace

class PinnedArena::Page {
 public:
  /// With the arena's lock held.
  Page(PinnedArena& arena, std::size_t bytes) : memory{*arena.stream_, bytes}, arena_{arena} {
    arena_.held_bytes_ += bytes;
  }

  /// Without it.
  ~Page() {
    const std::size_t bytes = std::exchange(memory, {}).size();
    {
      const auto lock = lock_eagerly(arena_.mutex_);
      arena_.held_bytes_ -= bytes;
    }
    arena_.room_.notify_all();
  }
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;

  PinnedBuffer<std::byte> memory;

 private:
  PinnedArena& arena_;
};

PinnedArena::PinnedArena(std::size_t budget_bytes) : budget_bytes_{budget_bytes} {
  if (budget_bytes == 0) throw InvalidArgument{"a BatchSolver's staging_bytes must be positive"};
}

std::shared_ptr<std::byte> PinnedArena::claim(const Context& context, std::size_t bytes, bool may_wait) {
  if (bytes == 0) return {};
  bytes = round_up(bytes, cache_line);
  const std::size_t page_bytes = std::max(bytes, std::min(budget_bytes_ / fewest_pages, most_page_bytes));
  auto lock = lock_eagerly(mutex_);
  while (!open_ || used_bytes_ + bytes > open_->memory.size()) {
    if (auto full = std::exchange(open_, nullptr)) {
      lock.unlock();
      full.reset();
      lock = lock_eagerly(mutex_);
    } else if (may_wait && held_bytes_ > 0 && held_bytes_ + page_bytes > budget_bytes_) {
      room_.wait(lock);
    } else {
      if (!stream_) stream_.emplace(context);
      open_ = std::make_shared<Page>(*this, page_bytes);
      used_bytes_ = 0;
    }
  }
  return {open_, open_->memory.data() + std::exchange(used_bytes_, used_bytes_ + bytes)};
}

}  // namespace isoctx::detail::lu
