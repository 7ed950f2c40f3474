#pragma once

// What the hook library tells the library that stands in for the runtime's device calls.

#include <optional>

namespace isoctx::virtual_gpus {

/// The N of `isoctx run --gpus N`.
[[nodiscard]] int count();

/// The calling thread's choice, which holds from the next cudaSetDevice(0) on.
[[nodiscard]] int& selected();

/// Opens or closes the way from the chosen one to `peer`, and says whether it was open.
[[nodiscard]] bool exchange_peer_access(int peer, bool open);

/// On which one a stream or an allocation was made.
[[nodiscard]] std::optional<int> home_of(const void* handle_or_memory);

}  // namespace isoctx::virtual_gpus
