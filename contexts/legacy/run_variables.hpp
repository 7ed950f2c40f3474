#pragma once

/// The environment variables through which `isoctx run` speaks to the hooks, in the program and its children.
namespace isoctx::run_variables {

inline constexpr const char* model = "ISOCTX_RUN_MODEL";
inline constexpr const char* multiprocessors = "ISOCTX_RUN_SMS";
inline constexpr const char* gpus = "ISOCTX_RUN_GPUS";
inline constexpr const char* keep_memory = "ISOCTX_RUN_KEEP_MEMORY";
inline constexpr const char* inherit = "ISOCTX_RUN_INHERIT";  ///< One name on each line.

}  // namespace isoctx::run_variables
