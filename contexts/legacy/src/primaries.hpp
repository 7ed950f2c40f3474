#pragma once

#include <cuda.h>

#include <isoctx/domain.hpp>
#include <optional>

namespace isoctx::hooks {

/// The device whose primary context `context` is, if any. That context is then retained for good.
[[nodiscard]] std::optional<int> device_of_primary(CUcontext context);

/// Has a created context wait as cudaSetDeviceFlags has told the primary one to.
void follow_primary_flags(const Domain& domain);

}  // namespace isoctx::hooks
