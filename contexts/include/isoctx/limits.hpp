#pragma once

#include <cstddef>

namespace isoctx {

/// The most workers in one pool.
inline constexpr std::size_t max_threads = 1024;

/// The most tasks or requests that may be allowed to wait in one queue.
inline constexpr std::size_t max_queue_depth = std::size_t{1} << 24U;

namespace detail {

/// Throws InvalidArgument for one that is out of range.
void check_queue_depth(std::size_t depth);

}  // namespace detail

}  // namespace isoctx
