#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "audit/probe/recorder.hpp"

namespace isoctx::audit {

/// The device globals of one module in one context, and which thread last set each word of them. Thread-safe.
///
/// To know what one launch or copy writes, the probe lets it run alone between two snapshots. It does that
/// for a thread's 1st, 2nd, 4th, 8th... launch of a kernel or copy to a global, so a long run pays almost
/// nothing.
class Globals : public std::enable_shared_from_this<Globals> {
 public:
  using Queue = std::function<CUresult()>;

  void add(const std::string& name, CUdeviceptr address, std::size_t bytes);
  [[nodiscard]] bool hold(CUdeviceptr address);

  /// Each of these calls `queue`, which queues the work on `stream`, and returns its status.
  CUresult launch(std::uint64_t nth, CUstream stream, const Queue& queue);
  CUresult write(CUdeviceptr address, std::size_t bytes, CUstream stream, const Queue& queue);

  void note_read(CUdeviceptr address);

  /// Held by whatever must not come between two snapshots.
  [[nodiscard]] static std::shared_lock<std::shared_mutex> keep_out_of_snapshots();
  /// The calling thread has waited, so work that was too slow for its second snapshot may have ended.
  static void finish_snapshots();

 private:
  using Word = std::uint32_t;
  using Snapshot = std::map<CUdeviceptr, std::vector<Word>>;
  struct Global {
    void claim(std::size_t word, bool changed, bool by_copy, Threads& clashed);

    std::string name;
    std::size_t bytes;
    std::vector<std::optional<Thread>> setters;     ///< Of each word that is inspected.
    std::map<std::size_t, std::uint64_t> writes{};  ///< By thread number.
    bool observed = false;                          ///< Whether the journal has it.
  };
  struct Span {
    [[nodiscard]] bool touches(CUdeviceptr word) const {
      return word + sizeof(Word) > address && word < address + bytes;
    }

    CUdeviceptr address = 0;
    std::size_t bytes = 0;
  };
  struct Unfinished;
  struct Pending;

  [[nodiscard]] std::map<CUdeviceptr, Global>::iterator find(CUdeviceptr address);
  void take_turn();
  [[nodiscard]] Snapshot snapshot();
  CUresult run_alone(Span copied, CUstream stream, const Queue& queue);
  void compare(const Snapshot& before, Span copied);

  std::atomic<bool> any_ = false;
  std::atomic<std::uint64_t> turns_ = 0;  ///< Counts the changes of thread among launches and copies.
  std::atomic<std::size_t> last_thread_ = 0;
  std::mutex mutex_;
  std::map<CUdeviceptr, Global> by_address_;
  Threads launchers_;
};

}  // namespace isoctx::audit
