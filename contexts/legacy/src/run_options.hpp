#pragma once

#include <isoctx/model.hpp>
#include <isoctx/settings.hpp>
#include <optional>
#include <string>
#include <vector>

namespace isoctx::hooks {

/// What `isoctx run` asked for.
struct RunOptions {
  RunOptions();

  std::optional<Model> model;  ///< Empty in a program that only links the hooks.
  Settings settings;
  int gpus = 0;  ///< How many virtual GPUs stand for device 0. Zero leaves the real devices.
  bool keep_memory = false;
  std::vector<std::string> inherit;
};

[[nodiscard]] const RunOptions& run_options();

}  // namespace isoctx::hooks
