#pragma once

#include <algorithm>
#include <atomic>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/detail/scheduler.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace isoctx::detail {

/// A pair of lines, which the processor fetches together.
inline constexpr std::size_t cache_line = 128;

/// First in, first out, for any number of threads. Those that push and those that pop have a side each, and
/// meet only when the one that pops has run dry and takes over all that has arrived.
class TaskQueue {
 public:
  void push(std::shared_ptr<Task> task) {
    const auto lock = lock_eagerly(in_.mutex);
    in_.tasks.push_back(std::move(task));
    if (in_.tasks.size() == 1) in_.filled = true;
  }

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Task> pop() {
    if (empty()) return nullptr;
    const auto lock = lock_eagerly(out_.mutex);
    if (out_.tasks.empty() && !take_arrivals()) return nullptr;
    auto task = std::move(out_.tasks.back());
    out_.tasks.pop_back();
    if (out_.tasks.empty()) out_.filled = false;
    return task;
  }

  /// The third look catches tasks that changed sides between the first two.
  [[nodiscard]] bool empty() const noexcept { return !out_.filled && !in_.filled && !out_.filled; }

 private:
  struct alignas(cache_line) Side {
    std::mutex mutex;
    std::vector<std::shared_ptr<Task>> tasks;
    alignas(cache_line) std::atomic<bool> filled = false;
  };

  bool take_arrivals() {
    {
      const auto lock = lock_eagerly(in_.mutex);
      if (in_.tasks.empty()) return false;
      out_.tasks.swap(in_.tasks);
      out_.filled = true;
      in_.filled = false;
    }
    std::ranges::reverse(out_.tasks);
    return true;
  }

  Side in_;
  Side out_;
};

}  // namespace isoctx::detail
