#include "graveyard.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/hook_points.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/pointer_facts.hpp>
#include <ranges>
#include <vector>

#include "interpose/hook.hpp"
#include "interpose/stop.hpp"

namespace isoctx::hooks {
namespace {

constexpr std::size_t granule = std::size_t{2} << 20U;  // The driver packs blocks of half that or less.
constexpr std::size_t most_held_back_bytes = granule;
constexpr std::size_t most_graves = 4096;

/// Keeps the granules under `memory` from being used again, or returns null.
std::shared_ptr<void> reserve(const Resource& memory) {
  const CUdeviceptr start = detail::address(memory.handle) / granule * granule;
  const std::size_t bytes =
      (detail::address(memory.handle) + memory.bytes - start + granule - 1) / granule * granule;

  // The addresses are the system's again if their context has ended, and otherwise still the driver's.
  void* mapped = mmap(detail::pointer(start), bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (mapped != MAP_FAILED) return {mapped, [bytes](void* range) { munmap(range, bytes); }};

  CUdeviceptr granted = 0;
  if (direct<cu::MemAddressReserve>(&granted, bytes, 0, start, 0) != CUDA_SUCCESS) return nullptr;
  const std::shared_ptr<void> reservation{detail::pointer(granted), [bytes](void* range) {
                                            direct<cu::MemAddressFree>(detail::address(range), bytes);
                                          }};
  return granted == start ? reservation : nullptr;
}

/// Not every allocation passes the hooks: a module's globals or the host's heap may take a freed place.
bool in_use(const void* address) {
  std::byte first{};
  const iovec to{&first, 1};
  const iovec from{const_cast<void*>(address), 1};
  return detail::facts_of(address).type != 0 || process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

template <Kind kind>
void free_and_fence(void* memory) {
  Resource{kind, memory}.remains().release(memory);
  graveyard().fence(memory);
}

void free_when_quiet(detail::NativeContext& context, const Resource& memory) {
  const auto release = memory.kind == Kind::device_memory ? free_and_fence<Kind::device_memory>
                                                          : free_and_fence<Kind::pinned_memory>;
  context.neighbourhood().defer({memory.handle, release, memory.bytes});
}

[[noreturn]] void refuse(const Resource& dead) {
  stop(fmt::format(
      "the program used {} at {}, which ended with the thread that made it or in its reset, as under CUDA "
      "3.2; {}",
      dead.noun(), dead.handle,
      dead.kind == Kind::global
          ? "take its address in the thread that uses it, and hand values on in allocated memory"
          : "isoctx run --keep-memory keeps what a thread hands on, unless it ends with a reset"));
}

}  // namespace

void Graveyard::dig(const Resource& resource) {
  detail::watch_new_handles([](const void* handle) { graveyard().forget(handle); });
  const std::scoped_lock lock{mutex_};
  graves_.insert_or_assign(resource.handle, Grave{resource});
  oldest_first_.push_back(resource.handle);
  if (oldest_first_.size() > most_graves) {
    graves_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  any_ = true;
}

void Graveyard::bury_globals(Domain& domain, Place place, const std::vector<Resource>& globals) {
  for (const Resource& global : globals) dig(global);
  if (domain.compartment() == nullptr) return;
  HeldBackCode code{globals, domain.compartment()->take_copies(), detail::NativeContext::find(domain.get())};
  {
    const std::scoped_lock lock{mutex_};
    std::swap(code, held_back_code_[place]);
  }
  for (const Resource& global : code.globals) forget(global.handle);
  for (const detail::Remains& module : code.modules) code.context->neighbourhood().defer(module);
}

void Graveyard::bury(Domain& domain, const Resource& resource) {
  dig(resource);
  if (!resource.is_memory() || domain.compartment() == nullptr) return resource.release(domain);
  if (resource.bytes <= granule / 2) return hold_back(domain, resource);
  free_when_quiet(domain.native(), resource);
}

void Graveyard::hold_back(Domain& domain, const Resource& block) {
  std::vector<HeldBack> due;
  {
    const std::scoped_lock lock{mutex_};
    held_back_.push_back({block, detail::NativeContext::find(domain.get())});
    held_back_bytes_ += block.bytes;
    for (; held_back_bytes_ > most_held_back_bytes || held_back_.size() > most_graves;
         held_back_.pop_front()) {
      held_back_bytes_ -= due.emplace_back(std::move(held_back_.front())).block.bytes;
    }
  }
  for (const auto& [old, context] : due) free_when_quiet(*context, old);
}

void Graveyard::fence(const void* memory) {
  const std::scoped_lock lock{mutex_};
  const auto entry = graves_.find(memory);
  if (entry == graves_.end() || !entry->second.is_memory() || entry->second.reservation) return;
  entry->second.freed = true;
  entry->second.reservation = reserve(entry->second);
}

void Graveyard::note_reset() {
  const std::scoped_lock lock{mutex_};
  for (Grave& grave : graves_ | std::views::values) grave.freed |= grave.is_memory();
}

void Graveyard::forget(const void* handle, std::size_t bytes) {
  if (!any_) return;
  const std::scoped_lock lock{mutex_};
  if (const auto under = find_at(graves_, handle); under != graves_.end()) graves_.erase(under);
  graves_.erase(graves_.lower_bound(handle),
                graves_.lower_bound(static_cast<const std::byte*>(handle) + bytes));
}

const Graveyard::Grave* Graveyard::find(const void* address) {
  const auto entry = find_at(graves_, address);
  if (entry == graves_.end()) return nullptr;
  const Grave& grave = entry->second;
  return grave.freed && !grave.reservation && in_use(address) ? nullptr : &grave;
}

bool Graveyard::has(Kind kind, const void* handle) {
  if (!any_) return false;
  const std::scoped_lock lock{mutex_};
  const Grave* grave = find(handle);
  return grave != nullptr && grave->kind == kind && grave->handle == handle;
}

void Graveyard::require_memory(const void* address) {
  if (!any_) return;
  const std::scoped_lock lock{mutex_};
  if (const Grave* grave = find(address); grave != nullptr && grave->is_memory()) refuse(*grave);
}

void Graveyard::require_handle(Kind kind, const void* handle) {
  if (has(kind, handle)) refuse({kind, const_cast<void*>(handle)});
}

Graveyard& graveyard() { return detail::immortal<Graveyard>(); }

}  // namespace isoctx::hooks
