#pragma once

#include <atomic>
#include <isoctx/detail/driver.hpp>
#include <memory>
#include <new>

namespace isoctx::detail {

/// The one T, made on first use and never destroyed: detached threads and static destructors outlive main.
template <class T>
[[nodiscard]] T& immortal() {
  static T* const instance = new T;
  return *instance;
}

/// Gives up an object whose destructor would touch a context that has died. It stays reachable, so that a
/// leak checker in the host reports only what is lost by mistake.
template <class T>
void abandon(std::unique_ptr<T>& object) noexcept {
  struct Node {
    T* object;
    Node* next;
  };
  static std::atomic<Node*> newest = nullptr;
  if (!object) return;
  if (auto* node = new (std::nothrow) Node{object.release(), nullptr}) node->next = newest.exchange(node);
}

/// For an object that threads lock or wait on. In the child of a fork they are gone, and would never let go.
template <class T>
void abandon_if_forked(std::unique_ptr<T>& object) noexcept {
  if (forked()) abandon(object);
}

}  // namespace isoctx::detail
