#pragma once

#include <fmt/core.h>

#include <functional>
#include <isoctx/context.hpp>
#include <string>

#include "bench/timing.hpp"

namespace isoctx::bench {

/// For a row's note: how long `measure` takes under each other model, as a multiple of its time under
/// `shared`.
[[nodiscard]] inline std::string time_under_other_models(
    const Measurement& shared, const std::function<Measurement(Workspace&)>& measure) {
  std::string text = "time relative to shared:";
  for (const Model model : all_models) {
    if (model == Model::shared) continue;
    try {
      Workspace gpu{Context{{.model = model, .settings = {.launches = Launches::isoctx_only}}}};
      text += fmt::format(" {} {:.2f}", to_string(model), measure(gpu).median / shared.median);
    } catch (const Unavailable&) {
      text += fmt::format(" {} unavailable", to_string(model));
    }
  }
  return text;
}

}  // namespace isoctx::bench
