#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/settings.hpp>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace isoctx::detail {

class Partition;

/// A domain's own default stream, and the other streams that the domain has used.
///
/// It keeps the legacy stream's rule among them: the default stream waits for every blocking stream, and
/// they wait for it. The waits are queued only when work passes from one side to the other, so a program
/// that keeps to either side pays nothing. Thread-safe; calls need the context current.
class StreamOrder {
 public:
  /// Brackets a call that queues work on a stream.
  class [[nodiscard]] Turn {
   public:
    /// With no `order`, the stream is left to the driver's own rule.
    Turn(StreamOrder* order, CUstream stream);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    [[nodiscard]] CUstream stream() const noexcept { return stream_; }

   private:
    StreamOrder* order_;
    CUstream stream_;
  };

  /// `partition` may be null.
  explicit StreamOrder(std::shared_ptr<Partition> partition);

  /// Makes a stream, which the caller owns, on the domain's multiprocessors.
  [[nodiscard]] CUstream create(unsigned flags, int priority);

  /// Replaces null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD by the domain's own streams.
  [[nodiscard]] CUstream resolve(CUstream stream);

  /// Stops watching a stream that is about to go. Its queued work is still waited for.
  void forget(CUstream stream);

  /// Waits for the work of all these streams.
  void synchronize(Wait wait);

  /// Whether all that work has ended. No capture may begin during the call.
  [[nodiscard]] bool idle();

 private:
  struct Watched {
    bool blocking;
    bool ahead = false;      ///< It has work that the default stream has not been made to wait for.
    std::uint64_t seen = 0;  ///< How much of the default stream's work it has been made to wait for.
  };

  [[nodiscard]] RawStream make_stream(unsigned flags, int priority) const;
  Watched& watch(CUstream stream);
  void before(CUstream stream);
  void after(CUstream stream) noexcept;

  std::shared_ptr<Partition> partition_;
  RawStream default_;
  std::atomic<std::uint64_t> default_turns_ = 0;
  std::atomic<bool> any_ahead_ = false;

  std::mutex mutex_;
  std::unordered_map<std::thread::id, RawStream> per_thread_;  // New threads get the ids of ended ones.
  RawStream leftovers_;  // Waits for the last work of forgotten streams.
  std::unordered_map<CUstream, Watched> watched_;
};

}  // namespace isoctx::detail
