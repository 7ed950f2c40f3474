#include <isoctx/context.hpp>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/models.hpp>
#include <isoctx/detail/native_context.hpp>

namespace isoctx {

Context::Context(const ContextOptions& options) : domain_{detail::make_domain(options)} {}

Context Context::from_native_handle(CUcontext context, const Settings& settings) {
  return {Adopt{},
          std::make_shared<Domain>(detail::NativeContext::borrow(context), nullptr, "adopted", settings)};
}

}  // namespace isoctx
