#pragma once

#include <algorithm>
#include <mutex>
#include <thread>

namespace isoctx::detail {

/// Locks a mutex that many threads hold for nanoseconds each. It retries for a while before it sleeps, since
/// being woken costs a hundred times as much as the wait.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_eagerly(std::mutex& mutex) {
  constexpr int attempts = 200;
  constexpr int attempts_on_the_core = 50;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    if (attempt >= attempts_on_the_core) std::this_thread::yield();
    for (int pauses = 4 << std::min(attempt, 4); pauses > 0; --pauses) asm volatile("pause");
  }
  return std::unique_lock{mutex};
}

}  // namespace isoctx::detail
