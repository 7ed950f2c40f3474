#pragma once

// What the hooks need to hear from the library, whose own driver calls go around them.

namespace isoctx::detail {

/// Has `notice` called with each stream and event that the library makes from now on.
void watch_new_handles(void (*notice)(const void* handle)) noexcept;

/// Whether this thread is making a handle for a pool, which lends it to every domain of the CUcontext.
[[nodiscard]] bool making_pooled_handle() noexcept;

}  // namespace isoctx::detail
