#pragma once

#include <cuda.h>

#include <optional>

namespace isoctx::hooks {

/// The device whose primary context `context` is, if any. That context is then retained for good.
[[nodiscard]] std::optional<int> device_of_primary(CUcontext context);

}  // namespace isoctx::hooks
