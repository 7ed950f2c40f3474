#pragma once

// What the libraries that implement the C interface have in common.

#include <isoctx/isoctx.h>

#include <concepts>
#include <isoctx/context.hpp>
#include <isoctx/error.hpp>
#include <isoctx/workspace.hpp>
#include <string>

struct isoctx_workspace {
  isoctx::Workspace gpu;
};

namespace isoctx::detail::c {

/// Keeps `message` for isoctx_last_error(), and returns `status`.
isoctx_status fail(isoctx_status status, const char* message) noexcept;

/// The same for the exception being handled.
isoctx_status fail() noexcept;

/// Runs the body of a C call.
isoctx_status call(const std::invocable auto& body) noexcept {
  try {
    body();
    return ISOCTX_OK;
  } catch (...) {
    return fail();
  }
}

/// What a pointer argument points to, or InvalidArgument.
template <class T>
T& required(T* argument, const char* name) {
  if (argument == nullptr) throw InvalidArgument{std::string{name} + " is null"};
  return *argument;
}

/// Runs the body of a C call that gives the caller a new handle, made from what `make` returns.
template <class Handle>
isoctx_status create(Handle** result, const std::invocable auto& make) {
  return call([&] {
    required(result, "the address for the result") = nullptr;
    *result = new Handle{make()};
  });
}

[[nodiscard]] ContextOptions convert(const isoctx_options* options, Model (*unnamed)() = default_model);

}  // namespace isoctx::detail::c
