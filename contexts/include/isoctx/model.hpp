#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace isoctx {

/// How threads share a GPU.
enum class Model : std::uint8_t {
  shared,       ///< The primary context, with a stream per thread.
  isolated,     ///< A created context per thread: own globals, but the GPU is time-sliced among them.
  light,        ///< The primary context, with module copies and a default stream per thread.
  partitioned,  ///< `light` on a reserved set of multiprocessors.
};

inline constexpr std::array all_models{Model::shared, Model::isolated, Model::light, Model::partitioned};

[[nodiscard]] std::string_view to_string(Model model);

/// All names, for messages: "shared, isolated, ...".
[[nodiscard]] std::string model_names();

/// Throws InvalidArgument, listing the models, unless `name` is one.
[[nodiscard]] Model parse_model(std::string_view name);

/// The model that `ISOCTX_MODEL` names, or `shared` if it is unset or empty.
[[nodiscard]] Model default_model();

}  // namespace isoctx
