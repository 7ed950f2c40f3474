#pragma once

// Who made the program's memory, streams, events and graphs, and who else uses them. All are thread-safe.

#include <cuda.h>

#include <cstddef>
#include <string_view>

namespace isoctx::audit {

/// `noun` must last for good. A handle has no bytes.
void note_made(std::string_view noun, const void* address, std::size_t bytes = 0);
/// `address` may be anything.
void note_use(const void* address);
void note_released(const void* address);
[[nodiscard]] bool exists(const void* handle);

/// The calling thread resets a context, and with it all resources there.
void note_reset(CUcontext context);
/// Call this on every call of a thread: it may have lost something in a reset by the main thread, which is
/// harmless if that came at the program's end.
void note_going_on();

}  // namespace isoctx::audit
