#include "system/gpu.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <isoctx/device.hpp>
#include <limits>
#include <thread>

namespace isoctx::tools {
namespace {

/// Calls a function of NVML, which comes with the driver, and says whether it was there and succeeded.
template <class... Args>
bool nvml(const char* name, Args... args) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Args...)>(function)(args...) == 0;
}

bool nvml_ready() {
  static const bool ready = nvml("nvmlInit_v2");
  return ready;
}

struct NvmlMemory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

/// Found by its PCI address, since NVML's numbers ignore CUDA_VISIBLE_DEVICES. Null if it is not found.
void* nvml_device(const Device& gpu) {
  std::array<char, 32> address{};
  std::snprintf(
      address.data(), address.size(), "%08x:%02x:%02x.0", gpu.attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
      gpu.attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID), gpu.attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  void* handle = nullptr;
  return nvml_ready() && nvml("nvmlDeviceGetHandleByPciBusId_v2", address.data(), &handle) ? handle : nullptr;
}

std::string driver_name() {
  const int version = driver_version();
  const std::string cuda =
      "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  std::array<char, 80> release{};
  const bool known =
      nvml_ready() && nvml("nvmlSystemGetDriverVersion", release.data(), unsigned{release.size()});
  return known ? release.data() + (", " + cuda) : cuda;
}

}  // namespace

Provenance provenance() {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%FT%TZ", gmtime_r(&now, &utc));
  return {.version = ISOCTX_VERSION, .date = date.data()};
}

Provenance provenance(int device_number) {
  const Device& gpu = device(device_number);
  Provenance from = provenance();
  from.device = gpu.name;
  from.driver = driver_name();
  from.mps = gpu.attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0;
  return from;
}

struct MemoryWatch::State {
  void sample() {
    NvmlMemory memory{};
    if (handle == nullptr || !nvml("nvmlDeviceGetMemoryInfo", handle, &memory)) return;
    // From the lowest level so far: a process that has just ended may still have held memory at the start.
    const auto used = static_cast<std::int64_t>(memory.used);
    lowest = std::min(lowest, used);
    rise = std::max(rise.value_or(0), used - lowest);
  }

  void* handle = nullptr;
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  std::optional<std::int64_t> rise;
  std::jthread sampler;
};

MemoryWatch::MemoryWatch(int device_number, Sampling sampling) : state_{std::make_unique<State>()} {
  state_->handle = nvml_device(device(device_number));
  state_->sample();
  if (sampling == Sampling::at_ends) return;
  state_->sampler = std::jthread{[&state = *state_](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
      state.sample();
    }
  }};
}

MemoryWatch::~MemoryWatch() = default;

std::optional<std::int64_t> MemoryWatch::stop() {
  state_->sampler = {};
  state_->sample();
  return state_->rise;
}

}  // namespace isoctx::tools
