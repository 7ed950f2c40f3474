#include "interpose/objects.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <string>

#include "interpose/stop.hpp"

namespace isoctx::hooks {

bool Object::is_vendor() const noexcept {
  static constexpr auto prefixes = std::to_array<std::string_view>(
      {"libcublas", "libcuda.",   "libcudnn",    "libcudss",    "libcufft",    "libcufile",
       "libcupti",  "libcurand",  "libcusolver", "libcusparse", "libcutensor", "libisoctx_workloads",
       "libnccl",   "libnpp",     "libnvcomp",   "libnvcuvid",  "libnvidia-",  "libnvinfer",
       "libnvjpeg", "libnvoptix", "libnvperf",   "libnvshmem"});
  const std::string_view name = file_name();
  return !name.empty() &&
         std::ranges::any_of(prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

Object object_at(const void* address) noexcept {
  dl_find_object found{};
  if (_dl_find_object(const_cast<void*>(address), &found) != 0) return {};
  return {found.dlfo_map_start, found.dlfo_link_map->l_name, found.dlfo_link_map->l_addr};
}

void* find_in_loaded(std::string_view file, const char* name) {
  std::string_view path = file;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t /*size*/, void* found) {
        auto& wanted = *static_cast<std::string_view*>(found);
        const Object object{.path = loaded->dlpi_name};
        if (!object.file_name().starts_with(wanted)) return 0;
        wanted = object.path;
        return 1;
      },
      &path);
  void* library = dlopen(std::string{path}.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  void* entry = library != nullptr ? dlsym(library, name) : nullptr;
  if (entry == nullptr) stop(fmt::format("the program called {} without having loaded {}", name, file));
  return entry;
}

}  // namespace isoctx::hooks
