// A user's preloaded library, which finds the function that it wraps by RTLD_NEXT before anything has
// started.

#include <dlfcn.h>
#include <unistd.h>

#include <cstddef>

extern "C" void* malloc(std::size_t bytes) {
  static void* (*next)(std::size_t) = nullptr;
  if (next == nullptr) {
    next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, "malloc"));
    if (write(STDOUT_FILENO, "wrapped\n", 8) < 0) return nullptr;
  }
  return next(bytes);
}
