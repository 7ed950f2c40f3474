#pragma once

// What can be read from device code as the driver takes it: PTX text, a cubin, a fat binary, or the wrapper
// that nvcc puts around one.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isoctx::hooks {

/// All the bytes of the code at `image`, without any wrapper.
[[nodiscard]] std::span<const std::byte> bytes_of(const void* image);

/// The linker's names of its `__device__` and `__constant__` variables, which the driver does not list.
/// Nothing if it holds only PTX or compressed cubins.
[[nodiscard]] std::optional<std::vector<std::string>> globals_in(const void* image);

/// A kernel's or variable's name as the source has it, with namespaces.
[[nodiscard]] std::string source_name(std::string_view linker_name);

}  // namespace isoctx::hooks
