#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <isoctx/detail/driver.hpp>

namespace isoctx::test {

/// A library handle of the kind that users add, which checks how it is treated.
class ProbeHandle {
 public:
  static inline std::atomic<int> made = 0;
  static inline std::atomic<int> alive = 0;

  explicit ProbeHandle(int chosen_key = 0) : key{chosen_key} {
    ++made;
    ++alive;
  }
  ~ProbeHandle() {
    EXPECT_EQ(current_context_id(), context_id) << "destroyed outside its living context";
    --alive;
  }
  ProbeHandle(const ProbeHandle&) = delete;
  ProbeHandle& operator=(const ProbeHandle&) = delete;

  void reset(CUstream bound) {
    stream = bound;
    mode = 0;
  }

  /// 0 if there is none.
  static std::uint64_t current_context_id() {
    unsigned long long id = 0;
    return detail::driver().CtxGetId.unchecked(nullptr, &id) == CUDA_SUCCESS ? id : 0;
  }

  const int key;
  const std::uint64_t context_id = current_context_id();
  CUstream stream = nullptr;
  int mode = 0;
};

}  // namespace isoctx::test
