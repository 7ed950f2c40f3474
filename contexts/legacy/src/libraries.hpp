#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <isoctx/detail/image.hpp>
#include <memory>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

namespace isoctx::hooks {

/// Device code that the program has loaded, and of which each domain gets its own instance.
struct Library : detail::Image {
  std::vector<std::byte> bytes{};     ///< A copy of the code, unless it is part of a loaded object.
  std::atomic<bool> managed = false;  ///< Whether it has `__managed__` variables.
};

/// The program's libraries by the handles that it holds. Those of vendors are not here. Thread-safe.
class Libraries {
 public:
  void add(std::shared_ptr<Library> library);
  void add(CUkernel kernel, CUlibrary parent);
  void remove(CUlibrary library);

  /// A domain's function, for as long as it exists: the program may pass it to another thread.
  void add(CUfunction function, const std::shared_ptr<Library>& parent);
  void remove(CUfunction function);
  /// The kernel of which `function` is an instance in some domain, or null.
  [[nodiscard]] CUkernel kernel_behind(CUfunction function);

  /// The library that is, or holds, `handle`, which may be any pointer. Null if there is none.
  [[nodiscard]] std::shared_ptr<Library> find(const void* handle) const;

 private:
  mutable std::shared_mutex mutex_;
  std::unordered_map<const void*, std::shared_ptr<Library>> by_handle_;
  std::unordered_map<CUfunction, std::weak_ptr<Library>> by_function_;
};

[[nodiscard]] Libraries& libraries();

}  // namespace isoctx::hooks
