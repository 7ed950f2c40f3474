#include <fmt/core.h>

#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/event.hpp>
#include <isoctx/stream.hpp>

#include "enqueue.hpp"

namespace isoctx {

using detail::driver;

struct Stream::Owned : State {
  explicit Owned(std::shared_ptr<Domain> owner) : State{std::move(owner)} {
    const Activation active{*domain};
    auto* order = detail::stream_order(*domain);
    handle = order != nullptr ? order->create(CU_STREAM_DEFAULT, 0)
                              : detail::make_stream(CU_STREAM_DEFAULT).release();
    detail::name_on_timeline(handle, domain->name() + ": stream");
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  ~Owned() {
    detail::clean_up("destroy a stream", [this] {
      const Activation active{*domain};
      const detail::RawStream owned{handle};
      detail::clean_up("wait for a stream", [this] { detail::synchronize(handle, domain->settings().wait); });
      domain->native().neighbourhood().forget(handle);
    });
  }
};

struct Stream::Borrowed : State {
  Borrowed(std::shared_ptr<Domain> user, CUstream stream) : State{std::move(user), stream} {}
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;

  ~Borrowed() {
    if (domain->compartment() == nullptr) return;
    detail::clean_up("let go of a stream", [this] {
      const Activation active{*domain};
      detail::stream_order(*domain)->forget(handle);
    });
  }
};

Stream::Stream(std::shared_ptr<Domain> domain) : state_{std::make_shared<const Owned>(std::move(domain))} {}

Stream Stream::from_native_handle(std::shared_ptr<Domain> domain, CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) {
    throw InvalidArgument{"cudaStreamPerThread names another stream on every thread; pass a created stream"};
  }
  const Activation active{*domain};
  auto* order = detail::stream_order(*domain);
  if (stream == nullptr || stream == CU_STREAM_LEGACY) {
    // Null would mean the per-thread stream to code that was compiled so.
    stream = order != nullptr ? order->resolve(stream) : CU_STREAM_LEGACY;
  } else {
    CUcontext owner = nullptr;
    CUgreenCtx green = nullptr;
    driver().StreamGetCtx(stream, &owner, &green);
    if (owner != domain->get()) {
      throw WrongContext{fmt::format("the stream belongs to CUcontext {}, not to {} (CUcontext {})",
                                     static_cast<void*>(owner), domain->name(),
                                     static_cast<void*>(domain->get()))};
    }
    const detail::StreamOrder::Turn start_watching{order, stream};
  }
  return Stream{std::make_shared<const Borrowed>(std::move(domain), stream)};
}

void Stream::wait(const Event& event) const {
  event.domain().native().require_alive();
  driver().StreamWaitEvent(detail::Enqueue{*this}, event.get(), CU_EVENT_WAIT_DEFAULT);
}

void Stream::wait(const Stream& other) const {
  try {
    Event point{other.domain()};
    point.record(other);
    wait(point);
  } catch (const CudaError&) {
    // The caller may free, as it unwinds, what the other stream still uses.
    detail::clean_up("wait for a stream", [&] { other.synchronize(); });
    throw;
  }
}

void Stream::synchronize() const { detail::synchronize(detail::Enqueue{*this}, domain()->settings().wait); }

}  // namespace isoctx
