#include "audit/probe/globals.hpp"

#include <fmt/core.h>

#include <bit>
#include <chrono>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <ranges>

#include "audit/probe/contexts.hpp"
#include "audit/probe/stalls.hpp"
#include "interpose/hook.hpp"

namespace isoctx::audit {
namespace {

using hooks::direct;
namespace cu = hooks::cu;

constexpr std::size_t most_inspected_bytes = std::size_t{64} << 10U;
/// A kernel may be waiting for another thread, so the probe never waits for good.
constexpr std::chrono::milliseconds patience{20};

struct SnapshotMutex : std::shared_mutex {};

bool soon(const std::invocable auto& query) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (query() == CUDA_ERROR_NOT_READY) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

bool context_drains() {
  CUevent end = nullptr;
  if (direct<cu::EventCreate>(&end, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
  const bool drained = direct<cu::CtxRecordEvent>(current_context(), end) == CUDA_SUCCESS &&
                       soon([&] { return direct<cu::EventQuery>(end); });
  direct<cu::EventDestroy_v2>(end);
  return drained;
}

void note_missed() {
  observe(Topic::unseen,
          "What some launches or copies wrote to globals: they overlapped long kernels, were not waited for, "
          "or went into graphs.");
}

}  // namespace

/// A first snapshot that is still good if no other thread has had a turn since.
struct Globals::Unfinished {
  std::weak_ptr<Globals> globals;
  Snapshot before;
  Span copied;
  std::uint64_t turns;
  unsigned era;
  CUevent end;
};

/// A thread has one at most. It may end without having waited.
struct Globals::Pending : std::optional<Unfinished> {
  ~Pending() {
    if (has_value()) note_missed();
  }
};

std::shared_lock<std::shared_mutex> Globals::keep_out_of_snapshots() {
  return std::shared_lock<std::shared_mutex>{detail::immortal<SnapshotMutex>()};
}

void Globals::add(const std::string& name, CUdeviceptr address, std::size_t bytes) {
  const std::size_t words = (std::min(bytes, most_inspected_bytes) + sizeof(Word) - 1) / sizeof(Word);
  const std::scoped_lock lock{mutex_};
  if (!by_address_.emplace(address, Global{name, bytes, std::vector<std::optional<Thread>>(words)}).second)
    return;
  any_ = true;
  if (bytes > most_inspected_bytes)
    observe(Topic::unseen, fmt::format("All but the first 64 KiB of {}.", name));
}

std::map<CUdeviceptr, Globals::Global>::iterator Globals::find(CUdeviceptr address) {
  auto entry = by_address_.upper_bound(address);
  if (entry == by_address_.begin()) return by_address_.end();
  --entry;
  return address - entry->first < entry->second.bytes ? entry : by_address_.end();
}

bool Globals::hold(CUdeviceptr address) {
  if (!any_) return false;
  const std::scoped_lock lock{mutex_};
  return find(address) != by_address_.end();
}

void Globals::take_turn() {
  const std::size_t me = Thread::current().number();
  if (last_thread_ != me) last_thread_ = me, ++turns_;
}

CUresult Globals::launch(std::uint64_t nth, CUstream stream, const Queue& queue) {
  if (nth == 1) {
    const std::scoped_lock lock{mutex_};
    launchers_.set(Thread::current().number());
    for (const Global& global : by_address_ | std::views::values) {
      if (global.observed)
        observe(Topic::global, global.name, [&](Observation& seen) { seen.launchers |= launchers_; });
    }
  }
  if (!any_) return queue();
  if (std::has_single_bit(nth)) return run_alone({}, stream, queue);
  const auto outside = keep_out_of_snapshots();
  take_turn();
  return queue();
}

CUresult Globals::write(CUdeviceptr address, std::size_t bytes, CUstream stream, const Queue& queue) {
  std::unique_lock lock{mutex_};
  const std::uint64_t nth = ++find(address)->second.writes[Thread::current().number()];
  lock.unlock();
  if (std::has_single_bit(nth)) return run_alone({address, bytes}, stream, queue);
  const auto outside = keep_out_of_snapshots();
  take_turn();
  return queue();
}

void Globals::note_read(CUdeviceptr address) {
  const std::scoped_lock lock{mutex_};
  observe(Topic::global, find(address)->second.name,
          [](Observation& seen) { seen.readers.set(Thread::current().number()); });
}

Globals::Snapshot Globals::snapshot() {
  Snapshot values;
  CUstream stream = nullptr;
  direct<cu::StreamCreate>(&stream, CU_STREAM_NON_BLOCKING);
  const std::scoped_lock lock{mutex_};
  for (const auto& [address, global] : by_address_) {
    auto& words = values[address] = std::vector<Word>(global.setters.size());
    direct<cu::MemcpyDtoHAsync_v2>(words.data(), address, std::min(global.bytes, most_inspected_bytes),
                                   stream);
  }
  direct<cu::StreamSynchronize>(stream);
  direct<cu::StreamDestroy_v2>(stream);
  return values;
}

CUresult Globals::run_alone(Span copied, CUstream stream, const Queue& queue) {
  finish_snapshots();
  std::unique_lock<std::shared_mutex> alone{detail::immortal<SnapshotMutex>()};
  take_turn();
  // What a copy writes is known, so kernels that are still running cannot be mistaken for it.
  const bool by_copy = copied.bytes != 0;
  if (captures() > 0 || (!by_copy && !context_drains())) {
    alone.unlock();
    const auto outside = keep_out_of_snapshots();
    note_missed();
    const CUresult status = queue();
    if (by_copy) compare({}, copied);
    return status;
  }
  Snapshot before = snapshot();
  const CUresult status = queue();
  if (status != CUDA_SUCCESS) return status;
  const bool ended = soon([&] { return direct<cu::StreamQuery>(stream); });
  if (ended || by_copy) compare(before, copied);
  if (ended) return status;
  if (std::optional<Unfinished>& unfinished = detail::per_thread<Pending>(); unfinished) {
    note_missed();
  } else {
    unfinished = {weak_from_this(), std::move(before), copied, turns_, era(), nullptr};
    direct<cu::EventCreate>(&unfinished->end, CU_EVENT_DISABLE_TIMING);
    direct<cu::EventRecord>(unfinished->end, stream);
  }
  return status;
}

void Globals::finish_snapshots() {
  std::optional<Unfinished>& unfinished = detail::per_thread<Pending>();
  if (!unfinished || captures() > 0) return;
  if (unfinished->era == era()) {
    if (direct<cu::EventQuery>(unfinished->end) == CUDA_ERROR_NOT_READY) return;
    direct<cu::EventDestroy_v2>(unfinished->end);
    const std::unique_lock<std::shared_mutex> alone{detail::immortal<SnapshotMutex>()};
    const auto globals = unfinished->globals.lock();
    globals && globals->turns_ == unfinished->turns ? globals->compare(unfinished->before, unfinished->copied)
                                                    : note_missed();
  }
  unfinished.reset();
}

void Globals::Global::claim(std::size_t word, bool changed, bool by_copy, Threads& clashed) {
  const Thread me = Thread::current();
  auto& setter = setters[word];
  if (changed && setter && setter != me && !(by_copy && setter->ended())) {
    clashed.set(setter->number()).set(me.number());
  }
  // A thread that sets a value and finds it unchanged leaves it with the one who set it first.
  if (changed || !setter) setter = me;
}

/// A copy sets all of its span; a kernel, the words that it has changed. Without `before`, none counts as
/// changed.
void Globals::compare(const Snapshot& before, Span copied) {
  const Snapshot after = before.empty() ? Snapshot{} : snapshot();
  const bool by_copy = copied.bytes != 0;
  const std::scoped_lock lock{mutex_};
  for (auto& [address, global] : by_address_) {
    if (!before.empty() && !before.contains(address)) continue;
    bool wrote = false;
    Threads clashed;
    for (std::size_t i = 0; i < global.setters.size(); ++i) {
      const bool changed = !before.empty() && before.at(address)[i] != after.at(address)[i];
      if (by_copy ? copied.touches(address + i * sizeof(Word)) : changed) {
        global.claim(i, changed, by_copy, clashed);
        wrote = true;
      }
    }
    if (!wrote) continue;
    global.observed = true;
    observe(Topic::global, global.name, [&](Observation& seen) {
      add_caller(seen);
      seen.set_by_copy |= by_copy;
      seen.launchers |= launchers_;
      (by_copy ? seen.clashed_by_copy : seen.clashed_by_kernel) |= clashed;
    });
  }
}

}  // namespace isoctx::audit
