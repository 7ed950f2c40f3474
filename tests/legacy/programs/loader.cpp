// Runs the scenarios of a plug-in, and unloads it while a thread that has used it still lives.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <thread>

int main(int argc, char** argv) {
  int status = 1;
  std::thread{[&] {
    void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return static_cast<void>(std::puts(dlerror()));
    const auto run = reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "run_scenarios"));
    std::array<char, 32> solo{"count_once"};
    std::array<char*, 2> arguments{argv[1], solo.data()};
    status = run(argc - 1, argv + 1) | run(arguments.size(), arguments.data());
    dlclose(plugin);
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != nullptr) status = std::puts("still loaded");
  }}.join();
  return status;
}
