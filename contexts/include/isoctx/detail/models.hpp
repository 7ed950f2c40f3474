#pragma once

#include <isoctx/context.hpp>
#include <memory>

namespace isoctx::detail {

/// A new domain of the model.
[[nodiscard]] std::shared_ptr<Domain> make_domain(const ContextOptions& options);

/// Whether `hooks_active` holds is for the hook library to say: it registers its test when it is loaded.
void register_hooks(bool (*active)()) noexcept;

}  // namespace isoctx::detail
