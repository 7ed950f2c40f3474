#pragma once

#include <cstdint>
#include <string_view>

namespace isoctx::hooks {

/// A loaded program or library.
struct Object {
  const void* start = nullptr;   ///< Null for the heap, a stack or any other mapping.
  std::string_view path;         ///< Empty for the executable. Valid while it stays loaded.
  std::uintptr_t load_bias = 0;  ///< What its addresses in memory exceed those in its file by.

  [[nodiscard]] std::string_view file_name() const noexcept { return path.substr(path.rfind('/') + 1); }

  /// Whether it is a library that is written for threads that share a context, such as cuBLAS. Its modules
  /// are not copied, and its resources do not end with the thread that happened to make them.
  [[nodiscard]] bool is_vendor() const noexcept;
};

/// Takes no lock, and some tens of nanoseconds.
[[nodiscard]] Object object_at(const void* address) noexcept;

/// The function `name` of the loaded library whose file name starts with `file`, which may have come with a
/// plug-in, where RTLD_NEXT does not look. Stops the program if there is none.
[[nodiscard]] void* find_in_loaded(std::string_view file, const char* name);

}  // namespace isoctx::hooks
