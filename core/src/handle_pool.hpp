#pragma once

#include <cuda.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/handle.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace isoctx::detail {

/// The handles that one workspace has at a time. Lending them as a set means that two workspaces can never
/// each hold what the other waits for.
class HandleSet {
 public:
  /// Finds or makes the handle, and resets it if this is its first use in the loan.
  [[nodiscard]] AnyHandle& get(const HandleRequest& request, CUstream stream);

 private:
  friend class HandlePool;
  struct Entry {
    std::unique_ptr<AnyHandle> handle;
    std::uint64_t last_loan;
  };

  std::vector<Entry> entries_;
  std::uint64_t loan_ = 0;
  std::uint64_t last_borrower_ = 0;
  RawEvent last_use_ = make_event();
};

/// The library handles of one CUcontext. Thread-safe; calls and the destructor need the context current.
class HandlePool {
 public:
  /// Lends a set whose earlier work has ended or is ordered before `stream`. Waits for one to come back
  /// if `cap` sets exist. A `borrower` is a number that always comes with the same stream.
  [[nodiscard]] std::unique_ptr<HandleSet> lend(std::uint64_t borrower, CUstream stream, std::size_t cap);

  /// Takes a set back, which work on `stream` may still be using.
  void take_back(std::unique_ptr<HandleSet> set, CUstream stream) noexcept;

  /// Writes off a lent set whose context is gone.
  void write_off(std::unique_ptr<HandleSet> set) noexcept;

 private:
  [[nodiscard]] std::unique_ptr<HandleSet> choose(std::uint64_t borrower, CUstream stream, std::size_t cap);

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<HandleSet>> idle_;
  std::size_t lent_ = 0;
};

}  // namespace isoctx::detail
