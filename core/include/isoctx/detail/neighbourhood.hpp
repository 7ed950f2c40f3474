#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <vector>

namespace isoctx::detail {

class StreamOrder;

/// Something that is no longer used, but whose release would wait for every thread's kernels.
struct Remains {
  void* handle;
  void (*release)(void* handle);
  std::size_t bytes = 0;
  unsigned flags = 0;  ///< Those it was allocated with.
};

/// The driver does not say what a module's code and globals take, so each counts as a small one.
inline constexpr std::size_t nominal_module_bytes = std::size_t{4} << 20U;

/// The compartments of one CUcontext, and the releases that are put off while any of them has work running.
/// Thread-safe; calls need the context current.
class Neighbourhood {
 public:
  /// Past `patience_bytes` of deferred memory, a release stops waiting for a quiet moment. Each item counts
  /// as a mebibyte or more, which keeps the list short.
  explicit Neighbourhood(std::size_t patience_bytes) : patience_bytes_{patience_bytes} {}
  ~Neighbourhood();
  Neighbourhood(const Neighbourhood&) = delete;
  Neighbourhood& operator=(const Neighbourhood&) = delete;

  void join(StreamOrder& member);
  void leave(StreamOrder& member) noexcept;

  /// Tells every member that a stream is about to go.
  void forget(CUstream stream);

  /// Hold this while a capture begins: asking whether a capturing stream is idle would end the capture.
  [[nodiscard]] std::unique_lock<std::mutex> hold_queries() { return std::unique_lock{mutex_}; }

  void defer(const Remains& remains);
  /// Takes back a deferred allocation of the same release, size and flags, or returns null.
  [[nodiscard]] void* reuse(const Remains& like);
  [[nodiscard]] bool holds(const void* handle);
  [[nodiscard]] std::size_t deferred_bytes(void (*release)(void*));

  /// Releases what is deferred if that would wait for nobody.
  void release_if_quiet();
  /// Releases it now, and says whether there was any.
  bool release_all();

 private:
  std::size_t patience_bytes_;
  std::atomic<bool> any_deferred_ = false;
  std::mutex mutex_;
  std::vector<StreamOrder*> members_;
  std::vector<Remains> deferred_;
};

}  // namespace isoctx::detail
