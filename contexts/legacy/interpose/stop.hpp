#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>

namespace isoctx::hooks {

/// Ends the process with status 1. An error code would not do: old programs seldom check them.
[[noreturn]] inline void stop(std::string_view reason) {
  flockfile(stderr);  // Never unlocked, so that one message appears however many threads get here.
  std::fflush(stdout);
  fmt::print(stderr, "isoctx: stopped: {}\n", reason);
  std::fflush(stderr);
  std::_Exit(EXIT_FAILURE);
}

/// Does work on behalf of a caller that cannot take an exception.
auto stop_on_error(const std::invocable auto& work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    stop(error.what());
  }
}

}  // namespace isoctx::hooks
