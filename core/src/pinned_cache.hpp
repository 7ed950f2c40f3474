#pragma once

#include <cuda.h>

#include <cstddef>
#include <isoctx/detail/raw_handles.hpp>
#include <list>
#include <memory>
#include <mutex>

namespace isoctx::detail {

/// Keeps a context's pinned pages for reuse: pinning is slow, and unpinning waits for every thread.
/// Thread-safe; calls and the destructor need the context current.
class PinnedCache {
 public:
  [[nodiscard]] std::byte* take(std::size_t bytes);

  /// `memory` is not lent again before the work now on `stream` has ended.
  void give_back(std::byte* memory, std::size_t bytes, CUstream stream);

 private:
  struct Unpin {
    void operator()(std::byte* memory) const noexcept;
  };
  struct Idle {
    std::unique_ptr<std::byte, Unpin> memory;
    std::size_t capacity;
    RawEvent last_use;
  };

  std::mutex mutex_;
  std::list<Idle> idle_;  // Oldest first.
  std::size_t idle_bytes_ = 0;
};

}  // namespace isoctx::detail
