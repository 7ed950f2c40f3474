#pragma once

#include <cuda.h>

#include <cstddef>

namespace isoctx {

/// The host program's source of device memory, in place of isoctx's own pool: see Settings::allocator.
///
/// It serves every Buffer of a context, and so the workloads too. The context keeps it alive. Calls come
/// from any thread, several at once, with that context current.
class Allocator {
 public:
  static constexpr std::size_t alignment = 256;

  virtual ~Allocator() = default;

  /// Memory of the current context, for work that is queued on `stream` from now on. `bytes` is never 0.
  /// An exception reaches the code that asked for the buffer, and null becomes OutOfMemory there.
  [[nodiscard]] virtual void* allocate(std::size_t bytes, CUstream stream) = 0;

  /// Takes memory back, which the work now queued on `stream` may still use. After a hand-over that is not
  /// the stream of the allocation. An exception is logged.
  virtual void deallocate(void* memory, std::size_t bytes, CUstream stream) = 0;
};

}  // namespace isoctx
