#include "interpose/objects.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>

namespace isoctx::hooks {

bool Object::is_vendor() const noexcept {
  static constexpr std::array prefixes{
      "libcublas", "libcuda.",   "libcudnn",    "libcudss",    "libcufft",    "libcufile",
      "libcupti",  "libcurand",  "libcusolver", "libcusparse", "libcutensor", "libisoctx_workloads",
      "libnccl",   "libnpp",     "libnvcomp",   "libnvcuvid",  "libnvidia-",  "libnvinfer",
      "libnvjpeg", "libnvoptix", "libnvperf",   "libnvshmem"};
  return std::ranges::any_of(prefixes,
                             [this](const char* prefix) { return file_name().starts_with(prefix); });
}

Object object_at(const void* address) noexcept {
  dl_find_object found{};
  if (_dl_find_object(const_cast<void*>(address), &found) != 0) return {};
  return {found.dlfo_map_start, found.dlfo_link_map->l_name, found.dlfo_link_map->l_addr};
}

}  // namespace isoctx::hooks
