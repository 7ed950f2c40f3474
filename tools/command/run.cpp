#include <fmt/format.h>

#include <cstdlib>
#include <isoctx/error.hpp>
#include <isoctx/model.hpp>
#include <memory>
#include <optional>

#include "command/preload.hpp"
#include "command/subcommands.hpp"
#include "run_variables.hpp"
#include "system/child.hpp"

namespace isoctx::tools {
namespace {

constexpr int most_gpus = 64;
constexpr int most_multiprocessors = 1024;

struct RunArguments {
  std::optional<Model> model;
  std::optional<int> gpus;
  std::optional<int> multiprocessors;
  bool keep_memory = false;
  std::vector<std::string> inherit;
};

/// An outer `isoctx run` may have set the variable.
template <class T>
void set_variable(const char* name, const std::optional<T>& value) {
  value ? setenv(name, fmt::to_string(*value).c_str(), 1) : unsetenv(name);
}

void set_variables(const RunArguments& given, Model model, bool hooked) {
  const auto only_if = [](bool condition, auto value) {
    return condition ? std::optional{value} : std::nullopt;
  };
  set_variable(run_variables::model, only_if(hooked, to_string(model)));
  set_variable("ISOCTX_MODEL", std::optional{to_string(model)});  // For a program that uses the library.
  set_variable(run_variables::gpus, given.gpus);
  set_variable(run_variables::multiprocessors, given.multiprocessors);
  set_variable(run_variables::keep_memory, only_if(given.keep_memory, 1));
  set_variable(run_variables::inherit,
               only_if(!given.inherit.empty(), fmt::to_string(fmt::join(given.inherit, "\n"))));
}

Model model_by_default(const RunArguments& given) {
  const char* named = std::getenv("ISOCTX_MODEL");
  return (named != nullptr && *named != '\0') || given.gpus ? default_model() : Model::isolated;
}

[[noreturn]] void run(const RunArguments& given, const std::vector<std::string>& program) {
  if (program.empty()) throw InvalidArgument{"name the program after --, as in: isoctx run -- ./my_program"};
  const Model model = given.model.value_or(model_by_default(given));
  if (given.multiprocessors && model != Model::partitioned)
    throw InvalidArgument{"--sms needs --model partitioned"};

  const bool hooked = model != Model::shared || given.gpus;
  set_variables(given, model, hooked);
  withdraw_preloads();
  if (hooked) {
    require_preloadable(program.front());
    preload("isoctx_legacy");
    if (given.gpus) preload("isoctx_virtual_gpus");
  }

  // The program takes this process's place, so signals, streams and the exit status are its own.
  become(program);
}

}  // namespace

Command run_program_command() {
  const auto given = std::make_shared<RunArguments>();
  return {.name = "run",
          .summary = "Run an unmodified program with a context for each of its threads",
          .examples =
              "Examples:\n"
              "  isoctx run -- ./old_program input.dat\n"
              "  isoctx run --model light --inherit table -- ./old_program\n"
              "  isoctx run --gpus 4 -- ./multi_gpu_program",
          .options = {{"--model", "MODEL", model_names() + " (default isolated, or shared with --gpus)",
                       [given](const std::string& name) { given->model = parse_model(name); }},
                      {"--gpus", "N", "Show N virtual GPUs on the first real one",
                       store(given->gpus, 1, most_gpus)},
                      {"--inherit", "SYMBOL",
                       "Start each thread's copy of this device global from the main thread's",
                       store(given->inherit), Values::many},
                      {"--keep-memory", "", "Keep a thread's memory, streams and events when it ends",
                       store(given->keep_memory), Values::none},
                      {"--sms", "N", "Multiprocessors for each thread under partitioned (8)",
                       store(given->multiprocessors, 1, most_multiprocessors)}},
          .takes_program = true,
          .action = [given](const std::vector<std::string>& program) -> int { run(*given, program); }};
}

}  // namespace isoctx::tools
