#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <isoctx/context.hpp>
#include <isoctx/detail/striped.hpp>
#include <isoctx/pinned_buffer.hpp>
#include <memory>
#include <mutex>
#include <optional>

namespace isoctx::detail::lu {

/// Deals out short-lived pieces of pinned memory within a budget, with no driver call for most: a thread cuts
/// them in turn from its open page, which goes back to the context with its last piece. Thread-safe; must
/// outlive them.
class PinnedArena {
 public:
  explicit PinnedArena(std::size_t budget_bytes);

  /// Starts on a cache line. If `may_wait`, waits until the budget has room or little else is held.
  [[nodiscard]] std::shared_ptr<std::byte> claim(const Context& context, std::size_t bytes, bool may_wait);

  [[nodiscard]] bool half_full() const noexcept { return held_bytes_ > budget_bytes_ / 2; }

 private:
  class Page;

  struct Cursor {
    std::shared_ptr<Page> page;
    std::size_t used_bytes = 0;
  };

  [[nodiscard]] std::shared_ptr<Page> make_page(const Context& context, std::size_t bytes, bool may_wait);
  void release(std::size_t bytes) noexcept;

  std::size_t budget_bytes_;
  std::size_t page_bytes_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::atomic<std::size_t> held_bytes_ = 0;
  std::optional<Stream> stream_;
  Striped<Cursor> open_;  // Last, since a page's end uses the rest.
};

}  // namespace isoctx::detail::lu
