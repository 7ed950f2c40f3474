#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <forward_list>
#include <isoctx/detail/c_interface.hpp>
#include <isoctx/detail/per_thread.hpp>
#include <new>

struct isoctx_context {
  isoctx::Context context;
};

namespace isoctx::detail::c {
namespace {

static_assert(ISOCTX_PARTITIONED - ISOCTX_SHARED + 1 == all_models.size(), "isoctx_model follows all_models");

thread_local std::array<char, 1024> last_error;

/// This thread's guards, the innermost first.
std::forward_list<ContextGuard>& guards() { return per_thread<std::forward_list<ContextGuard>>(); }

const Context& open(const isoctx_context* handle) { return required(handle, "the context").context; }

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

isoctx_status status_of(const std::exception& error) {
  if (is<WrongContext>(error)) return ISOCTX_WRONG_CONTEXT;
  if (is<InvalidArgument>(error)) return ISOCTX_INVALID_ARGUMENT;
  if (is<Unavailable>(error)) return ISOCTX_UNAVAILABLE;
  if (is<ContextLost>(error)) return ISOCTX_CONTEXT_LOST;
  if (is<OutOfMemory>(error) || is<std::bad_alloc>(error)) return ISOCTX_OUT_OF_MEMORY;
  if (is<DeviceFault>(error)) return ISOCTX_DEVICE_FAULT;
  return is<CudaError>(error) ? ISOCTX_CUDA_ERROR : ISOCTX_FAILED;
}

}  // namespace

isoctx_status fail(isoctx_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

isoctx_status fail() noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    return fail(status_of(error), error.what());
  } catch (...) {
    return fail(ISOCTX_FAILED, "an exception of unknown type");
  }
}

ContextOptions convert(const isoctx_options* options, Model (*unnamed)()) {
  const isoctx_options given = options != nullptr ? *options : isoctx_options{};
  if (given.model < 0 || given.model > std::ssize(all_models)) {
    throw InvalidArgument{fmt::format("{} is not an isoctx_model", given.model)};
  }
  if (given.multiprocessors < 0) {
    throw InvalidArgument{fmt::format("cannot reserve {} multiprocessors", given.multiprocessors)};
  }
  ContextOptions result{
      .model = given.model == ISOCTX_DEFAULT_MODEL ? unnamed() : all_models[given.model - ISOCTX_SHARED],
      .device = given.device};
  if (given.multiprocessors != 0) result.settings.multiprocessors = given.multiprocessors;
  if (given.sleeping_waits != 0) result.settings.wait = Wait::sleep;
  if (given.only_isoctx_launches != 0) result.settings.launches = Launches::isoctx_only;
  return result;
}

}  // namespace isoctx::detail::c

using namespace isoctx;
using namespace isoctx::detail;

const char* isoctx_last_error() { return c::last_error.data(); }

isoctx_status isoctx_device_count(int* count) {
  return c::call([&] {
    c::required(count, "the address for the count") = 0;
    *count = device_count();
  });
}

isoctx_status isoctx_context_create(const isoctx_options* options, isoctx_context** context) {
  return c::create(context, [&] { return Context{c::convert(options)}; });
}

void isoctx_context_destroy(isoctx_context* context) { delete context; }

isoctx_status isoctx_context_synchronize(isoctx_context* context) {
  return c::call([&] { c::open(context).synchronize(); });
}

isoctx_status isoctx_guard_begin(isoctx_context* context) {
  return c::call([&] { c::guards().emplace_front(c::open(context)); });
}

isoctx_status isoctx_guard_end() {
  if (c::guards().empty()) return c::fail(ISOCTX_INVALID_ARGUMENT, "this thread has no guard to end");
  c::guards().pop_front();
  return ISOCTX_OK;
}

isoctx_status isoctx_workspace_create(isoctx_context* context, isoctx_workspace** workspace) {
  return c::create(workspace, [&] { return Workspace{c::open(context).domain()}; });
}

isoctx_status isoctx_workspace_on_stream(isoctx_context* context, CUstream stream,
                                         isoctx_workspace** workspace) {
  return c::create(workspace,
                   [&] { return Workspace{Stream::from_native_handle(c::open(context), stream)}; });
}

void isoctx_workspace_destroy(isoctx_workspace* workspace) { delete workspace; }

isoctx_status isoctx_workspace_synchronize(isoctx_workspace* workspace) {
  return c::call([&] { c::required(workspace, "the workspace").gpu.synchronize(); });
}
