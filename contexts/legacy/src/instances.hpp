#pragma once

#include <cuda.h>

#include <isoctx/domain.hpp>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "inheritance.hpp"
#include "libraries.hpp"
#include "resource.hpp"

namespace isoctx::hooks {

/// A domain's instances of the program's libraries, modules and kernels. Thread-safe; calls need the domain
/// current.
class Instances {
 public:
  Instances(Domain& domain, Inheritance& inheritance) : domain_{domain}, inheritance_{inheritance} {}
  ~Instances() { clear(); }
  Instances(const Instances&) = delete;
  Instances& operator=(const Instances&) = delete;

  /// Stops the program if `library` has `__managed__` variables.
  [[nodiscard]] CUlibrary library(const std::shared_ptr<Library>& library);

  /// The domain's own function for a kernel of the program's, or for another domain's function. Any other
  /// handle comes back as it is. Stops the program if one of the `arguments` of a launch is memory of an
  /// ended thread, or if the function is in a module that another domain loaded.
  [[nodiscard]] CUfunction function(CUfunction handle, void** arguments = nullptr);

  /// The kernel for which function() gave `function`, or null.
  [[nodiscard]] CUkernel original(CUfunction function);

  /// The runtime of CUDA 12 works with modules and their functions, which are instances already.
  void add(CUmodule module, const std::shared_ptr<Library>& library);
  void add(CUfunction function, CUmodule module);
  [[nodiscard]] std::shared_ptr<Library> library_of(CUmodule module);

  /// The program has had the address of one of the domain's variables.
  void add_global(void* address, std::size_t bytes, const std::shared_ptr<Library>& library);
  [[nodiscard]] std::vector<Resource> known_globals();

  void clear();

 private:
  struct Instance {
    std::weak_ptr<Library> library;
    CUfunction function = nullptr;
    CUkernel original = nullptr;
    std::vector<std::size_t> pointers{};  ///< The parameters that have the size of one.
  };

  struct Global {
    std::weak_ptr<Library> library;
    std::size_t bytes;
  };

  [[nodiscard]] Instance* find(const void* handle);
  Instance& instantiate(CUkernel kernel, const std::shared_ptr<Library>& parent);

  Domain& domain_;
  Inheritance& inheritance_;
  std::mutex mutex_;
  std::unordered_map<const void*, Instance> by_handle_;
  std::unordered_map<void*, Global> globals_;
};

[[noreturn]] void refuse_managed_variables();

}  // namespace isoctx::hooks
