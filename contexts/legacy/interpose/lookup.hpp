#pragma once

namespace isoctx::hooks {

/// Whether the process's calls of dlsym reach this library: it was preloaded or linked into the executable,
/// and no library before it has replaced dlsym for good.
[[nodiscard]] bool hooks_have_taken_hold() noexcept;

/// Whether the program or library at `address` has asked for the entry points of CUDA 12 or later.
[[nodiscard]] bool uses_modern_lookup(const void* address);

}  // namespace isoctx::hooks
