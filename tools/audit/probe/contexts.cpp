#include "audit/probe/contexts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <isoctx/detail/immortal.hpp>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "audit/probe/recorder.hpp"
#include "interpose/hook.hpp"

namespace isoctx::audit {
namespace {

constexpr std::string_view context_noun = "context";

struct Population {
  std::size_t made = 0;
  std::size_t alive = 0;
  std::size_t peak = 0;
};

struct KnownContext {
  CUdevice device;
  bool primary;
  bool active = true;
  bool worked = false;
};

struct Binding {
  Thread thread;
  CUstream stream;
};

struct Census {
  std::mutex mutex;
  std::map<std::string_view, Population> populations;
  std::map<CUcontext, KnownContext> contexts;
  std::map<const void*, Binding> bindings;

  /// Threads that each make one, and overlap only in part, are no loop.
  void add(std::string_view noun) {
    constexpr std::size_t turnovers = 4;
    auto& [made, alive, peak] = populations[noun];
    peak = std::max(peak, ++alive);
    if (++made < turnovers * peak) return;
    observe(Topic::churn, noun, [count = made](Observation& seen) {
      add_caller(seen);
      seen.count = count;
    });
  }

  void remove(std::string_view noun) { populations[noun].alive -= populations[noun].alive > 0 ? 1 : 0; }
};

Census& census() { return detail::immortal<Census>(); }

void count_idle(CUdevice device, bool more) {
  observe(Topic::idle, fmt::format("device {}", device), [&](Observation& seen) {
    if (more) add_caller(seen);
    more ? ++seen.count : --seen.count;
  });
}

}  // namespace

void note_context_made(CUcontext context, CUdevice device) {
  const std::scoped_lock lock{census().mutex};
  census().add(context_noun);
  census().contexts.insert_or_assign(context, KnownContext{device, false});
  count_idle(device, true);
}

void note_context_destroyed(CUcontext context) {
  const std::scoped_lock lock{census().mutex};
  ++era();
  if (census().contexts.erase(context) != 0) census().remove(context_noun);
}

void note_primary_retained(CUcontext context, CUdevice device) {
  const std::scoped_lock lock{census().mutex};
  const auto [entry, is_new] = census().contexts.emplace(context, KnownContext{device, true});
  if (is_new) count_idle(device, true);
  if (is_new || !std::exchange(entry->second.active, true)) census().add(context_noun);
}

CUcontext note_primary_reset(CUdevice device) {
  const std::scoped_lock lock{census().mutex};
  ++era();
  for (auto& [context, known] : census().contexts) {
    if (!known.primary || known.device != device) continue;
    if (std::exchange(known.active, false)) census().remove(context_noun);
    return context;
  }
  return nullptr;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  hooks::direct<hooks::cu::CtxGetCurrent>(&context);
  return context;
}

void note_context_works() {
  thread_local std::pair<CUcontext, unsigned> last;
  const std::pair now{current_context(), era().load()};
  if (std::exchange(last, now) == now) return;
  observe(Topic::work, "");
  const std::scoped_lock lock{census().mutex};
  const auto known = census().contexts.find(now.first);
  if (known != census().contexts.end() && !std::exchange(known->second.worked, true)) {
    count_idle(known->second.device, false);
  }
}

std::atomic<unsigned>& era() {
  static std::atomic<unsigned> count = 0;
  return count;
}

void note_handle_made(std::string_view noun) {
  const std::scoped_lock lock{census().mutex};
  census().add(noun);
}

void note_handle_destroyed(std::string_view noun, const void* handle) {
  const std::scoped_lock lock{census().mutex};
  census().remove(noun);
  census().bindings.erase(handle);
}

void note_handle_stream(std::string_view noun, const void* handle, CUstream stream) {
  const Binding now{Thread::current(), stream};
  const std::scoped_lock lock{census().mutex};
  const Binding before = std::exchange(census().bindings.emplace(handle, now).first->second, now);
  if (before.thread == now.thread || before.stream == stream || before.thread.ended()) return;
  observe(Topic::handle, noun, [&](Observation& seen) {
    add_caller(seen);
    seen.threads.set(before.thread.number());
  });
}

}  // namespace isoctx::audit
