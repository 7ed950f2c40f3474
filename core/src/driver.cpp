#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <atomic>
#include <isoctx/detail/driver.hpp>
#include <isoctx/log.hpp>

namespace isoctx::detail {
namespace {

constexpr int oldest_driver = 12050;

std::atomic<const Driver*> loaded = nullptr;
std::atomic<bool> is_fork_child = false;

[[noreturn]] void refuse_old_driver(std::string_view lacking) {
  throw Unavailable{
      fmt::format("the NVIDIA driver is too old (it lacks {}); install one that supports CUDA {}.{} or later",
                  lacking, oldest_driver / 1000, oldest_driver % 1000 / 10)};
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Unavailable{fmt::format("no NVIDIA driver ({}); install it to use a GPU", dlerror())};
  }
  const auto find =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(system_dlsym()(library, "cuGetProcAddress_v2"));
  if (find == nullptr) refuse_old_driver("cuGetProcAddress_v2");

  const auto bind = [find](auto& call, int version) {
    void* entry = nullptr;
    find(std::string{call.name}.c_str(), &entry, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (entry == nullptr) refuse_old_driver(call.name);
    call.unchecked = reinterpret_cast<decltype(call.unchecked)>(entry);
  };
  Driver table;
#define ISOCTX_BIND(name, version) bind(table.name, version);
  ISOCTX_DRIVER_CALLS(ISOCTX_BIND)
#undef ISOCTX_BIND

  if (const CUresult status = table.Init.unchecked(0); status != CUDA_SUCCESS) {
    const char* name = "an unknown status";
    table.GetErrorName.unchecked(status, &name);
    throw Unavailable{fmt::format("no usable GPU (cuInit gave {}); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                                  name != nullptr ? name : "an unknown status")};
  }
  pthread_atfork(nullptr, nullptr, [] { is_fork_child = true, usable_driver = nullptr; });
  log(LogLevel::debug, "loaded the driver");
  return table;
}

}  // namespace

std::atomic<const Driver*> usable_driver = nullptr;

const Driver& load_driver() {
  if (forked()) {
    throw ContextLost{"CUDA does not survive a fork; fork before the first use of the GPU, or exec after it"};
  }
  static const Driver table = load();
  usable_driver = loaded = &table;
  return table;
}

const Driver* loaded_driver() noexcept { return loaded; }

bool forked() noexcept { return is_fork_child.load(std::memory_order_relaxed); }

CUcontext current_context() {
  CUcontext context = nullptr;
  driver().CtxGetCurrent(&context);
  return context;
}

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  driver().MemGetInfo(&free, &total);
  return free;
}

Dlsym system_dlsym() noexcept {
  static const auto found =
      reinterpret_cast<Dlsym>(dlvsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "dlsym", "GLIBC_2.34"));
  return found;
}

}  // namespace isoctx::detail
