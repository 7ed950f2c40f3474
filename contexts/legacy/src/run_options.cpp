#include "run_options.hpp"

#include <cstdlib>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/models.hpp>
#include <sstream>

#include "interpose/lookup.hpp"
#include "interpose/stop.hpp"
#include "run_variables.hpp"

namespace isoctx::hooks {
namespace {

std::istringstream variable(const char* name) {
  const char* value = std::getenv(name);
  return std::istringstream{value != nullptr ? value : ""};
}

/// Runs when the library is loaded, so that the program cannot change the variables first.
[[gnu::constructor]] void announce_hooks() {
  detail::register_hooks(hooks_have_taken_hold);
  if (std::getenv(run_variables::model) == nullptr) return;
  stop_on_error([] { return run_options().model; });
  if (!hooks_have_taken_hold()) {
    stop(
        "another preloaded library has replaced dlsym, so the hooks cannot reach CUDA; take it out of "
        "LD_PRELOAD");
  }
}

}  // namespace

RunOptions::RunOptions() : keep_memory{std::getenv(run_variables::keep_memory) != nullptr} {
  if (const char* name = std::getenv(run_variables::model)) model = parse_model(name);
  variable(run_variables::multiprocessors) >> settings.multiprocessors;
  variable(run_variables::gpus) >> gpus;
  auto names = variable(run_variables::inherit);
  for (std::string name; std::getline(names, name);) inherit.push_back(name);
}

const RunOptions& run_options() { return detail::immortal<RunOptions>(); }

}  // namespace isoctx::hooks
