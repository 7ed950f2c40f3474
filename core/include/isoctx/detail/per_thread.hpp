#pragma once

#include <pthread.h>

namespace isoctx::detail {

/// The calling thread's own T, which ends with the thread. Unlike a thread_local object it still serves the
/// destructors of other such objects, those of static ones, and atexit handlers.
template <class T>
[[nodiscard]] T& per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* instance) { delete static_cast<T*>(instance); });
    return made;
  }();
  auto* instance = static_cast<T*>(pthread_getspecific(key));
  if (instance == nullptr) pthread_setspecific(key, instance = new T);
  return *instance;
}

}  // namespace isoctx::detail
