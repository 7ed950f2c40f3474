#include <algorithm>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/partition.hpp>
#include <isoctx/detail/stream_order.hpp>
#include <ranges>

namespace isoctx::detail {
namespace {

bool drained(CUstream stream) {
  return stream == nullptr || driver().StreamQuery.unchecked(stream) != CUDA_ERROR_NOT_READY;
}

}  // namespace

StreamOrder::Turn::Turn(StreamOrder* order, CUstream stream)
    : order_{order}, stream_{order != nullptr ? order->resolve(stream) : stream} {
  if (order_ != nullptr) order_->before(stream_);
}

StreamOrder::Turn::~Turn() {
  if (order_ != nullptr) order_->after(stream_);
}

// The default stream is a blocking one, so outside a partition even the real legacy stream waits for it.
StreamOrder::StreamOrder(std::shared_ptr<Partition> partition)
    : partition_{std::move(partition)}, default_{make_stream(CU_STREAM_DEFAULT, 0)} {}

RawStream StreamOrder::make_stream(unsigned flags, int priority) const {
  return partition_ ? partition_->create_stream(flags, priority) : detail::make_stream(flags, priority);
}

CUstream StreamOrder::create(unsigned flags, int priority) {
  RawStream stream = make_stream(flags, priority);
  const std::scoped_lock lock{mutex_};
  watched_[stream.get()] = {.blocking = (flags & CU_STREAM_NON_BLOCKING) == 0};
  return stream.release();
}

CUstream StreamOrder::resolve(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return default_.get();
  if (stream != CU_STREAM_PER_THREAD) return stream;
  const std::scoped_lock lock{mutex_};
  RawStream& own = per_thread_[std::this_thread::get_id()];
  if (!own) own = make_stream(CU_STREAM_DEFAULT, 0);
  return own.get();
}

StreamOrder::Watched& StreamOrder::watch(CUstream stream) {
  if (const auto known = watched_.find(stream); known != watched_.end()) return known->second;
  unsigned flags = 0;
  driver().StreamGetFlags(stream, &flags);
  // The driver calls every stream of a green context non-blocking, however it was made.
  CUcontext context = nullptr;
  CUgreenCtx green = nullptr;
  driver().StreamGetCtx(stream, &context, &green);
  return watched_[stream] = {.blocking = green != nullptr || (flags & CU_STREAM_NON_BLOCKING) == 0};
}

void StreamOrder::before(CUstream stream) {
  if (stream == default_.get()) {
    if (!any_ahead_) return;
    const std::scoped_lock lock{mutex_};
    bool left_ahead = false;
    for (auto& [other, state] : watched_) {
      if (state.ahead && !capturing(other)) {
        order(stream, other);
        state.ahead = false;
      }
      left_ahead |= state.ahead;
    }
    any_ahead_ = left_ahead;
    return;
  }
  const std::scoped_lock lock{mutex_};
  Watched& state = watch(stream);
  if (const std::uint64_t turns = default_turns_;
      state.blocking && state.seen != turns && !capturing(stream)) {
    order(stream, default_.get());
    state.seen = turns;
  }
}

void StreamOrder::after(CUstream stream) noexcept {
  if (stream == default_.get()) {
    ++default_turns_;
    return;
  }
  const std::scoped_lock lock{mutex_};
  if (const auto known = watched_.find(stream); known != watched_.end() && known->second.blocking) {
    any_ahead_ = known->second.ahead = true;
  }
}

void StreamOrder::forget(CUstream stream) {
  const std::scoped_lock lock{mutex_};
  const auto entry = watched_.extract(stream);
  if (!entry || capturing(stream) || drained(stream)) return;
  if (entry.mapped().ahead) order(default_.get(), stream);
  if (!leftovers_) leftovers_ = make_stream(CU_STREAM_NON_BLOCKING, 0);
  order(leftovers_.get(), stream);
}

void StreamOrder::synchronize(Wait wait) {
  // Another thread may destroy a watched stream during the wait, so the wait is on one of our own.
  CUstream gathered = nullptr;
  {
    const std::scoped_lock lock{mutex_};
    for (CUstream stream : watched_ | std::views::keys) {
      if (capturing(stream) || drained(stream)) continue;
      if (!leftovers_) leftovers_ = make_stream(CU_STREAM_NON_BLOCKING, 0);
      order(leftovers_.get(), stream);
    }
    gathered = leftovers_.get();
  }
  detail::synchronize(default_.get(), wait);
  if (gathered != nullptr) detail::synchronize(gathered, wait);
}

bool StreamOrder::idle() {
  const std::scoped_lock lock{mutex_};
  const auto streams = watched_ | std::views::keys;
  return drained(default_.get()) && drained(leftovers_.get()) && std::ranges::none_of(streams, capturing) &&
         std::ranges::all_of(streams, drained);
}

}  // namespace isoctx::detail
