#include "ledger.hpp"

#include <isoctx/detail/immortal.hpp>
#include <mutex>
#include <ranges>

#include "graveyard.hpp"

namespace isoctx::hooks {
namespace {

bool ends_with(const Holding& holding, const Domain& owner) {
  return holding.owner_id == owner.id() && (!holding.for_all_threads || owner.compartment() == nullptr);
}

}  // namespace

void Ledger::add(Domain& owner, const Resource& resource, bool for_all_threads) {
  graveyard().forget(resource.handle, resource.bytes);
  const std::scoped_lock lock{mutex_};
  holdings_.insert_or_assign(resource.handle,
                             Holding{resource, owner.id(), owner.weak_from_this(), for_all_threads});
}

std::optional<Holding> Ledger::find(const void* address) const {
  const std::shared_lock lock{mutex_};
  const auto entry = find_at(holdings_, address);
  return entry != holdings_.end() ? std::optional{entry->second} : std::nullopt;
}

std::optional<Holding> Ledger::remove(Kind kind, const void* handle) {
  const std::scoped_lock lock{mutex_};
  const auto entry = holdings_.find(handle);
  if (entry == holdings_.end() || entry->second.kind != kind) return std::nullopt;
  return std::move(holdings_.extract(entry).mapped());
}

void Ledger::remove_functions(CUmodule module) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(holdings_, [&](const auto& entry) { return entry.second.module == module; });
}

std::vector<Resource> Ledger::remove_all(const Domain& owner) {
  std::vector<Resource> removed;
  const std::scoped_lock lock{mutex_};
  std::erase_if(holdings_, [&](const auto& entry) {
    const Resource& resource = entry.second;
    if (ends_with(entry.second, owner)) removed.push_back(resource);
    return ends_with(entry.second, owner);
  });
  return removed;
}

void Ledger::keep(const std::shared_ptr<Domain>& owner) {
  const std::scoped_lock lock{mutex_};
  for (Holding& holding : holdings_ | std::views::values) {
    if (ends_with(holding, *owner)) holding.kept_owner = owner;
  }
}

Ledger& ledger() { return detail::immortal<Ledger>(); }

}  // namespace isoctx::hooks
