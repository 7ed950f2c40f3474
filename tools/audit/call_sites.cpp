#include "audit/call_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <isoctx/error.hpp>
#include <sstream>
#include <utility>
#include <vector>

#include "system/child.hpp"

namespace isoctx::audit {
namespace {

/// The static runtime, nvcc's launch stubs and the templates of CUDA's and the standard headers are all
/// compiled into the program.
bool is_foreign(std::string_view function, std::string_view place) {
  if (function.starts_with("cudaError ")) function.remove_prefix(function.find(' ') + 1);
  constexpr std::array prefixes{"??",        "cuda",          "__cuda",
                                "libcudart", "__device_stub", "__wrapper__device_stub"};
  constexpr std::array files{"/cuda_runtime.h", "/crt/", ".stub.c", "/include/c++/", "/thrust/", "/cub/"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return function.starts_with(prefix); }) ||
         std::ranges::any_of(files,
                             [&](const char* file) { return place.find(file) != std::string_view::npos; });
}

/// Two lines for each frame, inlined ones included.
std::string look_up(const Site& site, const std::vector<std::string>& offsets) {
  std::vector<std::string> command{"addr2line", "-Cfi", "-e", std::string{site.object.view()}};
  command.insert(command.end(), offsets.begin(), offsets.end());
  try {
    return tools::run_program(command, {.timeout_seconds = 60}).output.text();
  } catch (const InvalidArgument&) {
    return {};
  }
}

}  // namespace

std::string describe(const Site& site) {
  std::vector<std::string> offsets;
  for (const std::uint64_t offset : site.offsets) {
    if (offset != 0) offsets.push_back(fmt::format("{:#x}", offset));
  }
  const std::string object = std::filesystem::path{site.object.view()}.filename();
  std::istringstream frames{look_up(site, offsets)};
  bool after_stub = false;
  for (std::string function, place; std::getline(frames, function) && std::getline(frames, place);) {
    // The frame after a launch stub bears the kernel's name; the launch is in its caller.
    const bool is_kernel = std::exchange(after_stub, function.starts_with("__device_stub"));
    if (is_foreign(function, place) || is_kernel) continue;
    const bool has_line = !place.ends_with('?') && !place.ends_with(":0");
    const std::string line = std::filesystem::path{place.substr(0, place.find(" (discriminator"))}.filename();
    return fmt::format("{} in {}", has_line ? line : object, function);
  }
  return fmt::format("{} at {}", object, fmt::join(offsets, " < "));
}

}  // namespace isoctx::audit
