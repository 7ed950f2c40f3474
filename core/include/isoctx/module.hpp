#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <isoctx/device_span.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace isoctx {
namespace detail {
struct Image;
}

struct LaunchShape {
  std::array<unsigned, 3> blocks{1, 1, 1};
  std::array<unsigned, 3> threads{1, 1, 1};
  unsigned shared_bytes = 0;  ///< Dynamic shared memory, up to Device::shared_bytes_per_block.
};

/// Device code, declared once and used from any context. Shared contexts see one set of its globals; under
/// the other models each context has its own. Copies refer to the same code. Thread-safe.
class Module {
 public:
  /// Copies `image`: PTX text, a cubin or a fat binary.
  explicit Module(std::span<const std::byte> image);

  /// The `__device__` or `__constant__` variable `name`, as the context of `gpu` sees it.
  template <class T>
  [[nodiscard]] DeviceSpan<T> global(const Workspace& gpu, const std::string& name) const {
    const auto bytes = global_bytes(gpu, name);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T), bytes.origin()};
  }

  /// Queues the kernel `name`. The arguments must have exactly the types of its parameters.
  template <class... Args>
    requires(std::is_trivially_copyable_v<Args> && ...)
  void launch(const Workspace& gpu, const std::string& name, const LaunchShape& shape, Args... args) const {
    std::array<void*, sizeof...(Args)> addresses{static_cast<void*>(&args)...};
    launch_with(gpu, name, shape, addresses);
  }

 private:
  [[nodiscard]] DeviceSpan<std::byte> global_bytes(const Workspace& gpu, const std::string& name) const;
  void launch_with(const Workspace& gpu, const std::string& name, const LaunchShape& shape,
                   std::span<void*> arguments) const;

  std::shared_ptr<const detail::Image> image_;
};

}  // namespace isoctx
