#pragma once

#include <cuda.h>

#include <cstddef>
#include <string_view>

/// The controls of the simulated driver, a libcuda.so.1 that runs streams on host threads. It has two
/// devices. The contract tests hold it to the real driver's behaviour.
namespace simulated {

/// What exists now.
struct Census {
  std::size_t contexts = 0;  ///< Created ones and active primary ones.
  std::size_t primary_retains = 0;
  std::size_t green_contexts = 0;
  std::size_t streams = 0;
  std::size_t events = 0;
  std::size_t allocations = 0;  ///< Device and pinned.
  std::size_t pools = 0;
  std::size_t libraries = 0;
  std::size_t misuses = 0;  ///< Calls so far with a dead handle, where the real driver might crash.

  friend bool operator==(const Census&, const Census&) = default;
};

/// Taken once all queued work has ended.
[[nodiscard]] Census census();

/// How often an entry point such as "cuCtxCreate" has been called.
[[nodiscard]] std::size_t calls(std::string_view name);

/// Fails the nth call from now of `name` with `status`. An empty name counts every call that can fail for
/// want of resources, which leaves out those that release them or switch contexts.
void fail(std::string_view name, std::size_t nth, CUresult status);

/// Withdraws the failure. False if it has already struck.
bool disarm();

}  // namespace simulated
