#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <isoctx/detail/per_thread.hpp>
#include <string_view>

#include "audit/journal.hpp"

namespace isoctx::audit {

/// A thread of the program, which records may outlive.
class Thread {
 public:
  [[nodiscard]] static Thread current();

  [[nodiscard]] std::size_t number() const noexcept {
    return serial_ == 0 ? 0 : (serial_ - 1) % (most_threads - 1) + 1;
  }
  [[nodiscard]] bool ended() const;
  [[nodiscard]] static std::size_t ended_so_far() noexcept;

  friend auto operator<=>(Thread, Thread) = default;

 private:
  explicit Thread(std::uint32_t serial) : serial_{serial} {}

  std::uint32_t serial_;
};

/// Changes the observation of this topic and symbol, which it begins if need be. Thread-safe.
void observe(Topic topic, std::string_view symbol, const std::function<void(Observation&)>& change = {});

/// Adds the calling thread to `seen`, with its call site if it is new there.
void add_caller(Observation& seen);

}  // namespace isoctx::audit
