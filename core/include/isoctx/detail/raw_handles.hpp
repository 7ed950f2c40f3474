#pragma once

#include <cuda.h>

#include <isoctx/settings.hpp>
#include <memory>

// Owners for the parts of a context's own machinery, which must not keep that context alive. Making and
// using them needs the context current.

namespace isoctx::detail {

struct DestroyRaw {
  void operator()(CUevent event) const noexcept;
  void operator()(CUstream stream) const noexcept;
};

using RawEvent = std::unique_ptr<CUevent_st, DestroyRaw>;
using RawStream = std::unique_ptr<CUstream_st, DestroyRaw>;

/// The flags of an event without timing that is waited for in this way.
[[nodiscard]] constexpr unsigned event_flags(Wait wait) {
  return CU_EVENT_DISABLE_TIMING | (wait == Wait::sleep ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT);
}

[[nodiscard]] RawEvent make_event(unsigned flags = CU_EVENT_DISABLE_TIMING);
[[nodiscard]] RawStream make_stream(unsigned flags, int priority = 0);

[[nodiscard]] bool reached(CUevent event);

/// A capturing stream runs nothing, and an event or a query on it would change or end the graph.
[[nodiscard]] bool capturing(CUstream stream);

/// Makes `waiter` wait for the work now queued on `leader`. `point` may serve again at once.
void order(CUstream waiter, CUstream leader, const RawEvent& point = make_event());

void synchronize(CUstream stream, Wait wait);

}  // namespace isoctx::detail
