#pragma once

#include <cstddef>
#include <future>
#include <latch>
#include <thread>
#include <vector>

namespace isoctx::test {

/// Releases `count` new threads into `body(index)` together, waits for them, and rethrows what they threw.
void together(std::size_t count, const auto& body) {
  std::latch start{static_cast<std::ptrdiff_t>(count)};
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, [&, i] {
      start.arrive_and_wait();
      body(i);
    }));
  }
  for (auto& thread : threads) thread.get();
}

void on_new_thread(const auto& body) {
  together(1, [&](std::size_t /*index*/) { body(); });
}

}  // namespace isoctx::test
