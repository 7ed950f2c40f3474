#pragma once

#include <isoctx/context.hpp>
#include <memory>

namespace isoctx::detail {

/// A new domain of the model.
[[nodiscard]] std::shared_ptr<Domain> make_domain(const ContextOptions& options);

/// How the hook library, when it is loaded, says whether its hooks have taken hold.
void register_hooks(bool (*active)()) noexcept;

}  // namespace isoctx::detail
