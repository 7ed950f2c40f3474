#include "handle_pool.hpp"

#include <algorithm>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/hook_points.hpp>
#include <isoctx/detail/immortal.hpp>

namespace isoctx::detail {
namespace {

/// Plans are keyed by shape, so a set keeps only this many handles from earlier loans.
constexpr std::size_t most_kept_handles = 32;

thread_local int handles_in_the_making = 0;

std::unique_ptr<AnyHandle> make_pooled(const HandleRequest& request) {
  struct Making {
    Making() noexcept { ++handles_in_the_making; }
    ~Making() { --handles_in_the_making; }
  } const making;
  return request.make();
}

}  // namespace

bool making_pooled_handle() noexcept { return handles_in_the_making > 0; }

AnyHandle& HandleSet::get(const HandleRequest& request, CUstream stream) {
  auto entry =
      std::ranges::find_if(entries_, [&](const Entry& kept) { return request.matches(*kept.handle); });
  if (entry == entries_.end()) {
    if (entries_.size() >= most_kept_handles) {
      const auto stalest = std::ranges::min_element(entries_, {}, &Entry::last_loan);
      if (stalest->last_loan != loan_) entries_.erase(stalest);
    }
    entry = entries_.insert(entries_.end(), {make_pooled(request), 0});
  }
  if (entry->last_loan != loan_) {
    entry->handle->reset(stream);
    entry->last_loan = loan_;
  }
  return *entry->handle;
}

std::unique_ptr<HandleSet> HandlePool::lend(std::uint64_t borrower, CUstream stream, std::size_t cap) {
  std::unique_lock lock{mutex_};
  returned_.wait(lock, [&] { return !idle_.empty() || lent_ < cap; });
  auto set = choose(borrower, stream, cap);
  ++lent_;
  ++set->loan_;
  set->last_borrower_ = borrower;
  return set;
}

std::unique_ptr<HandleSet> HandlePool::choose(std::uint64_t borrower, CUstream stream, std::size_t cap) {
  auto chosen = std::ranges::find(idle_, borrower, &HandleSet::last_borrower_);
  if (chosen == idle_.end()) {
    chosen = std::ranges::find_if(idle_, [](const auto& set) { return reached(set->last_use_.get()); });
  }
  if (chosen == idle_.end()) {
    if (lent_ + idle_.size() < cap) return std::make_unique<HandleSet>();
    chosen = idle_.begin();
    driver().StreamWaitEvent(stream, (*chosen)->last_use_.get(), CU_EVENT_WAIT_DEFAULT);
  }
  auto set = std::move(*chosen);
  idle_.erase(chosen);
  return set;
}

void HandlePool::take_back(std::unique_ptr<HandleSet> set, CUstream stream) noexcept {
  clean_up("return library handles", [&] {
    driver().EventRecord(set->last_use_.get(), stream);
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(set));
    --lent_;
    returned_.notify_all();
  });
  if (set) {
    set.reset();
    write_off(nullptr);
  }
}

void HandlePool::write_off(std::unique_ptr<HandleSet> set) noexcept {
  abandon(set);
  if (forked()) return;
  const std::scoped_lock lock{mutex_};
  --lent_;
  returned_.notify_all();
}

}  // namespace isoctx::detail
