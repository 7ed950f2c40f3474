#include <fmt/format.h>

#include <isoctx/context.hpp>
#include <isoctx/workspace.hpp>

#include "command/subcommands.hpp"
#include "results/measurement.hpp"
#include "results/terminal.hpp"
#include "system/gpu.hpp"

namespace isoctx::tools {
namespace {

/// Finds out by using one.
Text try_model(Model model, int device_number) {
  try {
    Workspace gpu{
        Context{{.model = model, .device = device_number, .settings = {.launches = Launches::isoctx_only}}}};
    const std::vector sent{1, 2, 3};
    if (gpu.download(gpu.upload(sent)) != sent) return {"✗ data came back changed", Tone::bad};
    return {"✓ works", Tone::good};
  } catch (const Error& error) {
    return {fmt::format("✗ {}", error.what()), Tone::bad};
  }
}

Section device_section(const Device& gpu) {
  Section section{
      .title = fmt::format("GPU {}: {}, compute capability {}.{}, {} multiprocessors, {}", gpu.ordinal,
                           gpu.name, gpu.compute_capability / 10, gpu.compute_capability % 10,
                           gpu.multiprocessors, quantity(static_cast<double>(gpu.memory_bytes), "B")),
      .columns = {{"model"}, {"here"}}};
  for (const Model model : all_models) {
    section.lines.push_back({{std::string{to_string(model)}}, try_model(model, gpu.ordinal)});
  }
  section.notes.push_back({provenance(gpu.ordinal).mps ? "MPS is active." : "MPS is not active."});
  return section;
}

int show_info() {
  Document document{
      .facts = {{"isoctx", ISOCTX_VERSION}, {"default model", std::string{to_string(default_model())}}}};
  try {
    document.facts.emplace_back("driver", provenance(0).driver);
    for (int number = 0; number < device_count(); ++number)
      document.sections.push_back(device_section(device(number)));
  } catch (const Unavailable& error) {
    document.facts.emplace_back("GPU", fmt::format("none, so no model works: {}", error.what()));
  }
  print(document);
  return exit_right;
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Show the GPUs and the driver, and which models work here",
          .examples =
              "Examples:\n"
              "  isoctx info\n"
              "  CUDA_VISIBLE_DEVICES=1 isoctx info",
          .action = [](const auto& /*program*/) { return show_info(); }};
}

}  // namespace isoctx::tools
