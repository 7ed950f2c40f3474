#pragma once

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <isoctx/stream.hpp>
#include <memory>

namespace isoctx {

enum class Timing : std::uint8_t { off, on };

/// A point in a stream's work. Until it is first recorded, it counts as reached.
class Event {
 public:
  explicit Event(std::shared_ptr<Domain> domain, Timing timing = Timing::off);

  /// Moves the point to the end of the work now queued on `stream`, which must be of the same context.
  void record(const Stream& stream);

  [[nodiscard]] bool reached() const;

  /// Blocks until the point is reached, spinning or sleeping as the context's settings say.
  void synchronize() const;

  /// GPU time from `start` to this event. Both need Timing::on and must have been reached.
  [[nodiscard]] std::chrono::duration<double> since(const Event& start) const;

  [[nodiscard]] CUevent get() const noexcept { return handle_.get(); }
  [[nodiscard]] Domain& domain() const noexcept { return *handle_.get_deleter().domain; }

 private:
  struct Destroy {
    std::shared_ptr<Domain> domain;
    void operator()(CUevent event) const noexcept;
  };

  std::unique_ptr<CUevent_st, Destroy> handle_;
};

}  // namespace isoctx
