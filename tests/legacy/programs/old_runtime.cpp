// Starts as the runtimes before CUDA 12 do: it finds the driver's calls without cuGetProcAddress_v2.

#include <cuda.h>
#include <dlfcn.h>

#include <bit>
#include <cstdint>

int main() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto get_table = reinterpret_cast<decltype(&cuGetExportTable)>(dlsym(driver, "cuGetExportTable"));
  struct Halves {
    std::uint64_t low, high;
  };
  const auto context_store = std::bit_cast<CUuuid>(Halves{0x11df21116e3393c6, 0x9395d855f368c3a8});
  const void* table = nullptr;
  return get_table(&table, &context_store);
}
