#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/models.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/partition.hpp>
#include <isoctx/error.hpp>
#include <ranges>

namespace isoctx {
namespace {

using detail::NativeContext;

/// What a domain has to itself inside its CUcontext.
enum class Share : std::uint8_t { nothing, compartment, compartment_and_multiprocessors };

struct Recipe {
  std::string_view name;
  std::shared_ptr<NativeContext> (*native)(const Device&);
  Share share;
};

/// In the order of Model.
constexpr std::array<Recipe, all_models.size()> recipes{{
    {"shared", NativeContext::primary, Share::nothing},
    {"isolated", NativeContext::create, Share::nothing},
    {"light", NativeContext::primary, Share::compartment},
    {"partitioned", NativeContext::primary, Share::compartment_and_multiprocessors},
}};

const Recipe& recipe_of(Model model) { return recipes.at(static_cast<std::size_t>(model)); }

std::atomic<bool (*)()> hooks_active = nullptr;

void require_hooks(std::string_view model) {
  if (const auto active = hooks_active.load(); active != nullptr && active()) return;
  throw Unavailable{fmt::format(
      "the {} model cannot reach runtime-API code without the hooks; link isoctx::legacy directly into the "
      "executable, or set Settings::launches to Launches::isoctx_only if only isoctx launches kernels",
      model)};
}

}  // namespace

std::string_view to_string(Model model) { return recipe_of(model).name; }

std::string model_names() {
  std::array<std::string_view, recipes.size()> names;
  std::ranges::transform(recipes, names.begin(), &Recipe::name);
  return fmt::to_string(fmt::join(names, ", "));
}

Model parse_model(std::string_view name) {
  const auto* found = std::ranges::find(all_models, name, to_string);
  if (found != all_models.end()) return *found;
  throw InvalidArgument{fmt::format("'{}' is not a model; the models are {}", name, model_names())};
}

Model default_model() {
  const char* name = std::getenv("ISOCTX_MODEL");
  if (name == nullptr || *name == '\0') return Model::shared;
  try {
    return parse_model(name);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("ISOCTX_MODEL: {}", error.what())};
  }
}

void detail::register_hooks(bool (*active)()) noexcept { hooks_active = active; }

std::shared_ptr<Domain> detail::make_domain(const ContextOptions& options) {
  const auto& [name, make_native, share] = recipe_of(options.model);
  const Settings& settings = options.settings;
  if (share != Share::nothing && settings.launches == Launches::any) require_hooks(name);

  const Device& gpu = device(options.device);
  const auto native = make_native(gpu);
  if (share == Share::nothing) return std::make_shared<Domain>(native, nullptr, name, settings);

  const NativeScope current{native->get()};
  auto partition =
      share == Share::compartment ? nullptr : native->partitions().reserve(settings.multiprocessors);
  auto compartment = std::make_unique<Compartment>(native->neighbourhood(), std::move(partition));
  return std::make_shared<Domain>(native, std::move(compartment), name, settings);
}

}  // namespace isoctx
