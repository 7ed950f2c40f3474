#pragma once

#include <concepts>
#include <string_view>

namespace isoctx::detail {

/// Logs the exception being handled, as a failure to do `what`.
void report_clean_up_failure(std::string_view what) noexcept;

/// Runs a destructor's work, logging a failure in place of throwing it.
[[gnu::always_inline]] inline void clean_up(std::string_view what, const std::invocable auto& work) noexcept {
  try {
    work();
  } catch (...) {
    report_clean_up_failure(what);
  }
}

}  // namespace isoctx::detail
