#pragma once

#include <cuda.h>

#include <isoctx/domain.hpp>
#include <memory>

namespace isoctx {

class Event;

/// A queue of GPU work in one context. Copies refer to the same queue. Thread-safe.
class Stream {
 public:
  /// Makes a stream that is ordered against the context's default stream, as cudaStreamCreate's are, so a
  /// plain `kernel<<<grid, block>>>` sees what was queued here. Its last copy waits for its work.
  explicit Stream(std::shared_ptr<Domain> domain);

  /// Refers to a stream that the caller keeps alive for as long as any copy or buffer uses it. Null means
  /// the context's default stream. Throws WrongContext if the stream belongs to another context, and
  /// InvalidArgument for cudaStreamPerThread, which names another stream on every thread.
  [[nodiscard]] static Stream from_native_handle(std::shared_ptr<Domain> domain, CUstream stream);

  [[nodiscard]] CUstream get() const noexcept { return state_->handle; }
  [[nodiscard]] const std::shared_ptr<Domain>& domain() const noexcept { return state_->domain; }

  /// Makes later work on this stream wait for `event`, which may be of any context. The host goes on.
  void wait(const Event& event) const;
  /// The same for all that is now queued on `other`.
  void wait(const Stream& other) const;

  /// Blocks until the queued work has ended, and throws its errors.
  void synchronize() const;

  /// Whether no other copy, buffer or workspace refers to this stream.
  [[nodiscard]] bool unique() const noexcept { return state_.use_count() == 1; }

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  struct State {
    std::shared_ptr<Domain> domain;
    CUstream handle = nullptr;
  };
  struct Owned;
  struct Borrowed;

  explicit Stream(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

}  // namespace isoctx
