#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <utility>

namespace isoctx::detail {

/// Where many threads leave items without taking a lock, for one thread at a time to collect.
template <class T>
class Inbox {
 public:
  Inbox() = default;
  ~Inbox() {
    for (Node* node = newest_; node != nullptr;) delete std::exchange(node, node->next);
  }
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  [[nodiscard]] bool empty() const noexcept { return newest_ == nullptr; }

  void leave(T item) {
    auto* node = new Node{std::move(item), newest_.load(std::memory_order_relaxed)};
    while (!newest_.compare_exchange_weak(node->next, node)) {
    }
  }

  /// Moves every item to `queue`, which must be empty, oldest first.
  void collect(std::deque<T>& queue) {
    for (Node* node = empty() ? nullptr : newest_.exchange(nullptr); node != nullptr;) {
      const std::unique_ptr<Node> taken{std::exchange(node, node->next)};
      queue.push_front(std::move(taken->item));
    }
  }

 private:
  struct Node {
    T item;
    Node* next;
  };

  std::atomic<Node*> newest_ = nullptr;
};

}  // namespace isoctx::detail
