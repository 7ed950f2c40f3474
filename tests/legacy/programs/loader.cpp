// Runs the scenarios of a plug-in: `loader PLUGIN [SOLO | unload]`.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <string_view>
#include <thread>

int main(int argc, char** argv) {
  void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) return std::puts(dlerror());
  const auto run = reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "run_scenarios"));
  if (argc < 3 || argv[2] != std::string_view{"unload"}) return run(argc - 1, argv + 1);

  // The plug-in goes while a thread that has used it still lives.
  int status = 1;
  std::thread{[&] {
    std::array<char, 32> solo{"count_once"};
    std::array<char*, 2> arguments{argv[1], solo.data()};
    status = run(1, arguments.data()) | run(arguments.size(), arguments.data());
    dlclose(plugin);
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != nullptr) status = std::puts("still loaded");
  }}.join();
  return status;
}
