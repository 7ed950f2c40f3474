#include "pinned_arena.hpp"

#include <algorithm>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/error.hpp>
#include <thread>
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
  explicit Page(PinnedArena& arena) : arena_{arena} {}
  ~Page() {
    if (memory.size() != arena_.page_bytes_) memory = {};
    {
      const auto lock = lock_eagerly(arena_.mutex_);
      arena_.held_bytes_ -= charged_bytes;
      if (!memory.empty()) clean_up("keep a page", [this] { arena_.spare_.push_back(std::move(memory)); });
    }
    arena_.room_.notify_all();
  }
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;

  PinnedBuffer<std::byte> memory;
  std::size_t charged_bytes = 0;

 private:
  PinnedArena& arena_;
};

PinnedArena::PinnedArena(std::size_t budget_bytes)
    : budget_bytes_{budget_bytes},
      page_bytes_{std::min(budget_bytes / Striped<Cursor>::size / pages_per_stripe, most_page_bytes)} {
  if (budget_bytes == 0) throw InvalidArgument{"a BatchSolver's staging_bytes must be positive"};
}

std::shared_ptr<std::byte> PinnedArena::claim(const Context& context, std::size_t bytes, const Help& help) {
  if (bytes == 0) return {};
  bytes = round_up(bytes, cache_line);
  auto& open = open_.own();
  if (const auto lock = lock_eagerly(open.mutex); open.page && open.used_bytes + bytes <= page_bytes_) {
    return {open.page, open.page->memory.data() + std::exchange(open.used_bytes, open.used_bytes + bytes)};
  }
  const auto page = make_page(context, std::max(bytes, page_bytes_), help);
  if (bytes < page_bytes_) {
    std::shared_ptr<Page> full;  // Goes after the lock.
    const auto lock = lock_eagerly(open.mutex);
    full = std::exchange(open.page, page);
    open.used_bytes = bytes;
  }
  return {page, page->memory.data()};
}

std::shared_ptr<PinnedArena::Page> PinnedArena::make_page(const Context& context, std::size_t bytes,
                                                          const Help& help) {
  // Open pages may never come back, so nobody waits for those.
  const auto has_room = [&] {
    return held_bytes_ + bytes <= budget_bytes_ || held_bytes_ <= Striped<Cursor>::size * page_bytes_;
  };
  auto page = std::make_shared<Page>(*this);
  auto lock = lock_eagerly(mutex_);
  if (!stream_) stream_.emplace(context);
  const bool spins = stream_->domain()->settings().wait == Wait::spin;
  while (help && !has_room()) {
    lock.unlock();
    const bool helped = help();
    if (spins && !helped) std::this_thread::yield();
    lock = lock_eagerly(mutex_);
    if (!spins && !helped) room_.wait(lock, has_room);
  }
  held_bytes_ += page->charged_bytes = bytes;
  if (bytes == page_bytes_ && !spare_.empty()) {
    page->memory = std::move(spare_.back());
    spare_.pop_back();
  } else {
    lock.unlock();
    page->memory = {*stream_, bytes};
  }
  return page;
}

}  // namespace isoctx::detail::lu
