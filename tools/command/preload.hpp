#pragma once

#include <string>
#include <string_view>

namespace isoctx::tools {

/// Throws InvalidArgument, with the cure, unless there is such a program and the loader will preload into it.
void require_preloadable(const std::string& program);

/// Takes back what an outer `isoctx run` or `isoctx audit` has preloaded.
void withdraw_preloads();

/// Has programs that this process starts load one of isoctx's libraries, after any that the user preloads.
void preload(std::string_view library_name);

}  // namespace isoctx::tools
