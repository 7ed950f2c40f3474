#include "pinned_arena.hpp"

#include <algorithm>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/error.hpp>
#include <utility>

#include "kernels.hpp"

namespace isoctx::detail::lu {
namespace {

constexpr std::size_t cache_line = 128;
constexpr std::size_t most_page_bytes = std::size_t{1} << 20U;
constexpr std::size_t pages_per_stripe = 4;  // In a budget, so that some fill while others are solved.

}  // namespace

class PinnedArena::Page {
 public:
  Page(PinnedArena& arena, std::size_t bytes) : memory{*arena.stream_, bytes}, arena_{arena} {}
  ~Page() {
    const std::size_t bytes = std::exchange(memory, {}).size();
    arena_.release(bytes);
  }
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;

  PinnedBuffer<std::byte> memory;

 private:
  PinnedArena& arena_;
};

PinnedArena::PinnedArena(std::size_t budget_bytes)
    : budget_bytes_{budget_bytes},
      page_bytes_{std::min(budget_bytes / Striped<Cursor>::size / pages_per_stripe, most_page_bytes)} {
  if (budget_bytes == 0) throw InvalidArgument{"a BatchSolver's staging_bytes must be positive"};
}

std::shared_ptr<std::byte> PinnedArena::claim(const Context& context, std::size_t bytes, bool may_wait) {
  if (bytes == 0) return {};
  bytes = round_up(bytes, cache_line);
  auto& open = open_.own();
  if (const auto lock = lock_eagerly(open.mutex); open.page && open.used_bytes + bytes <= page_bytes_) {
    return {open.page, open.page->memory.data() + std::exchange(open.used_bytes, open.used_bytes + bytes)};
  }
  const auto page = make_page(context, std::max(bytes, page_bytes_), may_wait);
  if (bytes < page_bytes_) {
    std::shared_ptr<Page> full;  // Goes after the lock.
    const auto lock = lock_eagerly(open.mutex);
    full = std::exchange(open.page, page);
    open.used_bytes = bytes;
  }
  return {page, page->memory.data()};
}

std::shared_ptr<PinnedArena::Page> PinnedArena::make_page(const Context& context, std::size_t bytes,
                                                          bool may_wait) {
  {
    auto lock = lock_eagerly(mutex_);
    if (!stream_) stream_.emplace(context);
    // Open pages may never come back, so nobody waits for those.
    room_.wait(lock, [&] {
      return !may_wait || held_bytes_ + bytes <= budget_bytes_ ||
             held_bytes_ <= Striped<Cursor>::size * page_bytes_;
    });
    held_bytes_ += bytes;
  }
  try {
    return std::make_shared<Page>(*this, bytes);
  } catch (...) {
    release(bytes);
    throw;
  }
}

void PinnedArena::release(std::size_t bytes) noexcept {
  {
    const auto lock = lock_eagerly(mutex_);
    held_bytes_ -= bytes;
  }
  room_.notify_all();
}

}  // namespace isoctx::detail::lu
