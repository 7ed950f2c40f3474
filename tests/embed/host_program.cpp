// A program with a spdlog set-up of its own, which loads the library that its argument names and then uses
// it. It prints each way in which that changed the process.

#include <dlfcn.h>
#include <isoctx/isoctx.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

namespace {

using Facts = std::map<std::string, std::string>;

Facts process() {
  Facts facts;
  std::ifstream status{"/proc/self/status"};
  for (std::string key, value; status >> key && std::getline(status, value);) {
    if (key == "Threads:" || key == "SigBlk:" || key == "SigIgn:" || key == "SigCgt:") facts[key] = value;
  }
  for (const auto& file : std::filesystem::directory_iterator{"/proc/self/fd"}) facts["files"] += file.path();
  for (char** entry = environ; *entry != nullptr; ++entry) facts["environment"] += *entry;
  facts["driver"] = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr ? "loaded" : "not loaded";
  return facts;
}

Facts logging(std::ostringstream& log) {
  Facts facts;
  spdlog::apply_all([&](const auto& logger) { facts["loggers"] += logger->name(); });
  spdlog::debug("heard");
  spdlog::trace("not heard");
  facts["log"] = log.str();
  log.str("");
  return facts;
}

int differences(const Facts& before, const Facts& after) {
  int count = 0;
  for (const auto& [key, value] : before) {
    if (value == after.at(key)) continue;
    std::printf("%s was '%s' and is '%s'\n", key.c_str(), value.c_str(), after.at(key).c_str());
    ++count;
  }
  return count;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::ostringstream log;
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("host", std::make_shared<spdlog::sinks::ostream_sink_st>(log)));
  spdlog::set_level(spdlog::level::debug);
  spdlog::set_pattern("%n says %v");
  const Facts own_logging = logging(log);

  const Facts untouched = process();
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return std::puts(dlerror()), 1;
  const int by_loading = differences(untouched, process());

  isoctx_context* context = nullptr;
  const auto create =
      reinterpret_cast<decltype(&isoctx_context_create)>(dlsym(library, "isoctx_context_create"));
  return create(nullptr, &context) + by_loading + differences(own_logging, logging(log));
}
