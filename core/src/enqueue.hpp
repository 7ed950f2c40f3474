#pragma once

#include <isoctx/activation.hpp>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/stream.hpp>

namespace isoctx::detail {

/// What a driver call that queues work holds: the stream's context is current, and the work takes its turn
/// with the default stream's.
class [[nodiscard]] Enqueue {
 public:
  explicit Enqueue(const Stream& stream)
      : active_{*stream.domain()}, turn_{stream_order(*stream.domain()), stream.get()} {}

  operator CUstream() const noexcept { return turn_.stream(); }

 private:
  Activation active_;
  StreamOrder::Turn turn_;
};

}  // namespace isoctx::detail
