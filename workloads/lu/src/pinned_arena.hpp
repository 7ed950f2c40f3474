#pragma once

#include <condition_variable>
#include <cstddef>
#include <isoctx/context.hpp>
#include <isoctx/pinned_buffer.hpp>
#include <memory>
#include <mutex>
#include <optional>

namespace isoctx::detail::lu {

/// Deals out short-lived pieces of pinned memory within a budget, with no driver call for most: they are cut
/// in turn from a page, which goes back to the context with its last piece. Thread-safe; must outlive them.
class PinnedArena {
 public:
  explicit PinnedArena(std::size_t budget_bytes);

  /// Starts on a cache line. If `may_wait`, waits until the budget has room or nothing else is held.
  [[nodiscard]] std::shared_ptr<std::byte> claim(const Context& context, std::size_t bytes, bool may_wait);

 private:
  class Page;

  std::size_t budget_bytes_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::size_t held_bytes_ = 0;
  std::size_t used_bytes_ = 0;  // Of the open page.
  std::optional<Stream> stream_;
  std::shared_ptr<Page> open_;  // Last, since a page's end uses the rest.
};

}  // namespace isoctx::detail::lu
