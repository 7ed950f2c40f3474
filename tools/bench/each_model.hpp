#pragma once

#include <fmt/core.h>

#include <functional>
#include <isoctx/context.hpp>
#include <string>
#include <vector>

#include "bench/timing.hpp"

namespace isoctx::bench {

/// For a row's note: how long `measure` takes under each other model, as a multiple of its time in `shared`.
/// Times drift by more than the models differ, so the two take turns.
[[nodiscard]] inline std::string time_under_other_models(
    Workspace& shared, const std::function<Measurement(Workspace&)>& measure) {
  std::string text = "time relative to shared:";
  for (const Model model : all_models) {
    if (model == Model::shared) continue;
    try {
      Workspace gpu{Context{{.model = model, .settings = {.launches = Launches::isoctx_only}}}};
      std::vector<double> multiples(model == Model::light ? 5 : 1);  // Only light has a bound to keep.
      for (double& multiple : multiples) multiple = measure(gpu).median / measure(shared).median;
      text += fmt::format(" {} {:.2f}", to_string(model), tools::summarize(multiples).median);
    } catch (const Unavailable&) {
      text += fmt::format(" {} unavailable", to_string(model));
    }
  }
  return text;
}

}  // namespace isoctx::bench
