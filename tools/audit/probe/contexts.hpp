#pragma once

// Contexts and library handles that are made to no purpose, or shared unsafely. All are thread-safe.

#include <cuda.h>

#include <atomic>
#include <string_view>

namespace isoctx::audit {

void note_context_made(CUcontext context, CUdevice device);
void note_context_destroyed(CUcontext context);
void note_primary_retained(CUcontext context, CUdevice device);
/// Returns that context, or null if it was never retained.
CUcontext note_primary_reset(CUdevice device);
/// The current context is being given something to do.
void note_context_works();

[[nodiscard]] CUcontext current_context();

/// Changes whenever a context or module ends, and with it any handle that the probe has cached.
[[nodiscard]] std::atomic<unsigned>& era();

/// `noun` is such as "cuBLAS handle".
void note_handle_made(std::string_view noun);
void note_handle_destroyed(std::string_view noun, const void* handle);
void note_handle_stream(std::string_view noun, const void* handle, CUstream stream);

}  // namespace isoctx::audit
