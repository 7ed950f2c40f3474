#include <algorithm>
#include <functional>
#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/stream_order.hpp>
#include <numeric>
#include <utility>

namespace isoctx::detail {

Neighbourhood::~Neighbourhood() { release_all(); }

void Neighbourhood::join(StreamOrder& member) {
  const std::scoped_lock lock{mutex_};
  members_.push_back(&member);
}

void Neighbourhood::leave(StreamOrder& member) noexcept {
  const std::scoped_lock lock{mutex_};
  std::erase(members_, &member);
}

void Neighbourhood::forget(CUstream stream) {
  const std::scoped_lock lock{mutex_};
  for (StreamOrder* member : members_) member->forget(stream);
}

void Neighbourhood::defer(const Remains& remains) {
  const std::scoped_lock lock{mutex_};
  deferred_.push_back(remains);
  any_deferred_ = true;
}

void* Neighbourhood::reuse(const Remains& like) {
  const std::scoped_lock lock{mutex_};
  const auto fit = std::ranges::find_if(deferred_, [&](const Remains& kept) {
    return kept.release == like.release && kept.bytes == like.bytes && kept.flags == like.flags;
  });
  if (fit == deferred_.end()) return nullptr;
  void* handle = fit->handle;
  deferred_.erase(fit);
  return handle;
}

bool Neighbourhood::holds(const void* handle) {
  const std::scoped_lock lock{mutex_};
  return std::ranges::count(deferred_, handle, &Remains::handle) != 0;
}

std::size_t Neighbourhood::deferred_bytes(void (*release)(void*)) {
  const std::scoped_lock lock{mutex_};
  return std::transform_reduce(deferred_.begin(), deferred_.end(), std::size_t{0}, std::plus{},
                               [&](const Remains& kept) { return kept.release == release ? kept.bytes : 0; });
}

void Neighbourhood::release_if_quiet() {
  if (!any_deferred_) return;
  {
    const RelaxedCapture relaxed;
    const std::scoped_lock lock{mutex_};
    const std::size_t bytes = std::transform_reduce(
        deferred_.begin(), deferred_.end(), std::size_t{0}, std::plus{},
        [](const Remains& kept) { return std::max(kept.bytes, std::size_t{1} << 20U); });
    if (bytes <= patience_bytes_ && !std::ranges::all_of(members_, &StreamOrder::idle)) return;
  }
  release_all();
}

bool Neighbourhood::release_all() {
  const auto taken = [this] {
    const std::scoped_lock lock{mutex_};
    any_deferred_ = false;
    return std::exchange(deferred_, {});
  }();
  for (const Remains& remains : taken) {
    clean_up("release deferred memory", [&] {
      const RelaxedCapture relaxed;
      remains.release(remains.handle);
    });
  }
  return !taken.empty();
}

}  // namespace isoctx::detail
