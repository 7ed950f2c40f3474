// Runs the scenarios of a plug-in: `loader PLUGIN [SOLO | unload]`.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <string_view>
#include <thread>

namespace {

/// Loads the plug-in, and calls `use` with its entry point.
int with_plugin(const char* path, const auto& use) {
  void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) return std::puts(dlerror());
  return use(reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "run_scenarios")), plugin);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || argv[2] != std::string_view{"unload"})
    return with_plugin(argv[1], [&](auto run, void* /*plugin*/) { return run(argc - 1, argv + 1); });

  // The plug-in goes, and comes again, while a thread that has used it still lives.
  const auto use_and_unload = [&](auto run, void* plugin) {
    std::array<char, 32> solo{"count_once"};
    std::array<char*, 2> arguments{argv[1], solo.data()};
    const int status = run(1, arguments.data()) | run(arguments.size(), arguments.data());
    dlclose(plugin);
    return dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != nullptr ? std::puts("still loaded") : status;
  };
  int status = 0;
  std::thread{[&] {
    for (int round = 0; round < 2; ++round) status |= with_plugin(argv[1], use_and_unload);
  }}.join();
  return status;
}
