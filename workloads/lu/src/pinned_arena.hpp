#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <isoctx/context.hpp>
#include <isoctx/detail/striped.hpp>
#include <isoctx/pinned_buffer.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace isoctx::detail::lu {

/// Deals out short-lived pieces of pinned memory within a budget, with no driver call for most: a thread cuts
/// them in turn from its open page, which is free again with its last piece. Thread-safe; must
/// outlive them.
class PinnedArena {
 public:
  explicit PinnedArena(std::size_t budget_bytes);

  /// Does something that will make room, or returns false.
  using Help = std::function<bool()>;

  /// Starts on a cache line. With `help`, waits until the budget has room or little else is held. The GPU
  /// must have done with a piece before it is dropped.
  [[nodiscard]] std::shared_ptr<std::byte> claim(const Context& context, std::size_t bytes, const Help& help);

 private:
  class Page;

  struct Cursor {
    std::shared_ptr<Page> page;
    std::size_t used_bytes = 0;
  };

  [[nodiscard]] std::shared_ptr<Page> make_page(const Context& context, std::size_t bytes, const Help& help);

  std::size_t budget_bytes_;
  std::size_t page_bytes_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::size_t held_bytes_ = 0;
  std::optional<Stream> stream_;
  std::vector<PinnedBuffer<std::byte>> spare_;  // Of the usual size.
  Striped<Cursor> open_;                        // Last, since a page's end uses the rest.
};

}  // namespace isoctx::detail::lu
