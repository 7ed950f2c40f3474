#include <fmt/core.h>

#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/image.hpp>
#include <isoctx/module.hpp>
#include <vector>

#include "enqueue.hpp"

namespace isoctx {
namespace {

using detail::driver;

struct OwnedImage : detail::Image {
  explicit OwnedImage(std::span<const std::byte> image) : Image{nullptr}, bytes(image.begin(), image.end()) {
    if (image.empty()) throw InvalidArgument{"a module's image is empty"};
    bytes.emplace_back();  // PTX must end with a null.
    code = bytes.data();
    original = load();
  }
  ~OwnedImage() {
    detail::clean_up("unload a module", [this] { driver().LibraryUnload(original); });
  }
  OwnedImage(const OwnedImage&) = delete;
  OwnedImage& operator=(const OwnedImage&) = delete;

  std::vector<std::byte> bytes;
};

void check_lookup(CUresult status, std::string_view call, std::string_view name) {
  if (status != CUDA_SUCCESS) check(status, fmt::format("{} of '{}'", call, name));
}

}  // namespace

Module::Module(std::span<const std::byte> image) : image_{std::make_shared<const OwnedImage>(image)} {}

DeviceSpan<std::byte> Module::global_bytes(const Workspace& gpu, const std::string& name) const {
  const Activation active = gpu.activate();
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  check_lookup(
      driver().LibraryGetGlobal.unchecked(&start, &bytes, library_in(*gpu.domain(), image_), name.c_str()),
      "cuLibraryGetGlobal", name);
  return {detail::pointer(start), bytes, gpu.domain()->origin()};
}

void Module::launch_with(const Workspace& gpu, const std::string& name, const LaunchShape& shape,
                         std::span<void*> arguments) const {
  const detail::Enqueue queue{gpu.stream()};
  CUkernel kernel = nullptr;
  check_lookup(driver().LibraryGetKernel.unchecked(&kernel, library_in(*gpu.domain(), image_), name.c_str()),
               "cuLibraryGetKernel", name);
  CUfunction function = nullptr;
  driver().KernelGetFunction(&function, kernel);
  if (shape.shared_bytes != 0) {
    // Other threads may launch this function too, so all grant it the same: the most there is.
    int fixed = 0;
    driver().FuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    driver().FuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              static_cast<int>(gpu.device().shared_bytes_per_block) - fixed);
  }
  const auto& [blocks, threads, shared_bytes] = shape;
  driver().LaunchKernel(function, blocks[0], blocks[1], blocks[2], threads[0], threads[1], threads[2],
                        shared_bytes, queue, arguments.data(), nullptr);
}

}  // namespace isoctx
