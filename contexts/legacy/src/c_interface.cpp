#include <isoctx/detail/c_interface.hpp>
#include <isoctx/legacy.hpp>

isoctx_status isoctx_isolate_this_thread(const isoctx_options* options) {
  namespace c = isoctx::detail::c;
  return c::call([&] {
    const isoctx::ContextOptions given = c::convert(options, [] { return isoctx::Model::light; });
    isoctx::isolate_this_thread(given.model, given.settings);
  });
}
