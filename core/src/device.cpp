#include <fmt/core.h>

#include <array>
#include <isoctx/detail/driver.hpp>
#include <isoctx/device.hpp>
#include <vector>

namespace isoctx {
namespace {

using detail::driver;

Device describe(int ordinal) {
  Device device{.ordinal = ordinal};
  driver().DeviceGet(&device.handle, ordinal);
  std::array<char, 256> name{};
  driver().DeviceGetName(name.data(), name.size(), device.handle);
  device.name = name.data();
  driver().DeviceTotalMem(&device.memory_bytes, device.handle);
  device.compute_capability = 10 * device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                              device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.multiprocessors = device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.l2_bytes = device.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  device.shared_bytes_per_block = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return device;
}

const std::vector<Device>& devices() {
  static const auto* const all = [] {
    int count = 0;
    driver().DeviceGetCount(&count);
    std::vector<Device> found;
    found.reserve(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) found.push_back(describe(ordinal));
    return new std::vector{std::move(found)};  // Never destroyed: static resources refer to it.
  }();
  return *all;
}

}  // namespace

int Device::attribute(CUdevice_attribute which) const {
  int value = 0;
  driver().DeviceGetAttribute(&value, which, handle);
  return value;
}

int device_count() { return static_cast<int>(devices().size()); }

const Device& device(int ordinal) {
  if (ordinal < 0 || ordinal >= device_count()) {
    throw InvalidArgument{
        fmt::format("there is no device {}; choose from 0 to {}, or change CUDA_VISIBLE_DEVICES", ordinal,
                    device_count() - 1)};
  }
  return devices()[ordinal];
}

int driver_version() {
  int version = 0;
  driver().DriverGetVersion(&version);
  return version;
}

}  // namespace isoctx
