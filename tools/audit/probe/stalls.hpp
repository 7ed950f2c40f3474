#pragma once

// Time that a thread spends waiting for other threads' work. Before a call that waits, the probe waits for
// the thread's own work first and times the rest, so each figure is a lower bound. All are thread-safe.

#include <cuda.h>

#include <atomic>
#include <set>

#include "audit/probe/recorder.hpp"

namespace isoctx::audit {

/// The calling thread is about to queue work. `stream` is never null.
void before_work(CUstream stream);

/// It is about to wait for one stream, or for the whole context in `call`.
void before_wait(CUstream stream);
void before_context_wait(const char* call);
void after_wait(CUstream stream);

/// Those that have queued work and not waited for it since.
[[nodiscard]] std::set<Thread> threads_with_work(CUcontext context);

/// While any stream captures, a wait or an event of the probe's could break the graph.
[[nodiscard]] std::atomic<int>& captures();

}  // namespace isoctx::audit
