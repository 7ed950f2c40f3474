// The names of device variables and kernels. Today's runtime still hears each at start-up, in a call that
// nvcc writes, and the linker's --wrap passes that call through here.

#include <cxxabi.h>
#include <isoctx/old_source/names.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace {

/// Drops the "__nv_static_3_abc_" that -rdc puts before a name that is private to its file.
std::string without_file_tag(const char* name) {
  unsigned length = 0;
  int start = 0;
  return std::sscanf(name, "__nv_static_%u_%n", &length, &start) == 1 && start > 0 ? name + start + length + 1
                                                                                   : name;
}

/// A name as the source has it: "table", "space::table" or "kernel<int>".
std::string spelling(const std::string& mangled) {
  if (!mangled.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free};
  std::string name = demangled ? demangled.get() : mangled;
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  for (const char* unspoken : {"_INTERNAL_", "(anonymous namespace)"}) {
    if (const auto at = name.find(unspoken), end = name.find("::", at); end != std::string::npos) {
      name.erase(at, end + 2 - at);
    }
  }
  return name.substr(0, name.find('('));
}

/// Those of one program or shared library: each links a copy of this file.
class Symbols {
 public:
  void add(const void* address, const char* name) {
    const std::string mangled = without_file_tag(name);
    const std::scoped_lock lock{mutex_};
    addresses_.insert(address);
    named_[mangled].insert(address);
    named_[spelling(mangled)].insert(address);
  }

  const void* find(const char* const* argument) {
    const std::scoped_lock lock{mutex_};
    const char* const name = *argument;
    if (addresses_.contains(argument) || name == nullptr) return argument;
    // On the host a device variable holds zeros, so an empty name may be one of another library.
    if (addresses_.contains(name) || *name == '\0') return name;

    const auto known = named_.find(name);
    if (known == named_.end()) {
      std::fprintf(stderr,
                   "isoctx: no device variable or kernel here is named \"%s\"; pass the symbol itself\n",
                   name);
    } else if (known->second.size() > 1) {
      std::fprintf(stderr,
                   "isoctx: %zu device variables or kernels are named \"%s\"; pass the symbol itself\n",
                   known->second.size(), name);
    } else {
      return *known->second.begin();
    }
    return name;
  }

 private:
  std::mutex mutex_;
  std::set<const void*> addresses_;
  std::map<std::string, std::set<const void*>, std::less<>> named_;
};

Symbols& symbols() {
  static auto* const all = new Symbols;  // Never destroyed: static destructors use names too.
  return *all;
}

}  // namespace

extern "C" {

const void* isoctx_old_symbol(const char* const* argument) { return symbols().find(argument); }

using RegisterVariable = void(void** image, char* host, char* device, const char* name, int external,
                              std::size_t bytes, int constant, int global);
using RegisterKernel = void(void** image, const char* host, char* device, const char* name, int max_threads,
                            uint3* thread, uint3* block, dim3* threads, dim3* blocks, int* warp);

// Weak, since a program of the driver API links no runtime.
[[gnu::weak]] RegisterVariable __real___cudaRegisterVar;
[[gnu::weak]] RegisterKernel __real___cudaRegisterFunction;

void __wrap___cudaRegisterVar(void** image, char* host, char* device, const char* name, int external,
                              std::size_t bytes, int constant, int global) {
  symbols().add(host, name);
  __real___cudaRegisterVar(image, host, device, name, external, bytes, constant, global);
}

void __wrap___cudaRegisterFunction(void** image, const char* host, char* device, const char* name,
                                   int max_threads, uint3* thread, uint3* block, dim3* threads, dim3* blocks,
                                   int* warp) {
  symbols().add(host, name);
  __real___cudaRegisterFunction(image, host, device, name, max_threads, thread, block, threads, blocks, warp);
}
}
