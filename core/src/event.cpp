#include <fmt/core.h>

#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/event.hpp>

#include "enqueue.hpp"

namespace isoctx {

using detail::driver;

Event::Event(std::shared_ptr<Domain> domain, Timing timing) {
  const Activation active{*domain};
  unsigned flags = detail::event_flags(domain->settings().wait);
  if (timing == Timing::on) flags &= ~unsigned{CU_EVENT_DISABLE_TIMING};
  handle_ = {detail::make_event(flags).release(), Destroy{std::move(domain)}};
}

void Event::Destroy::operator()(CUevent event) const noexcept {
  detail::clean_up("destroy an event", [&] {
    const Activation active{*domain};
    driver().EventDestroy(event);
  });
}

void Event::record(const Stream& stream) {
  if (stream.domain()->origin().space != domain().origin().space) {
    throw WrongContext{fmt::format("an event of {} cannot be recorded on a stream of {}", domain().name(),
                                   stream.domain()->name())};
  }
  driver().EventRecord(get(), detail::Enqueue{stream});
}

bool Event::reached() const {
  const Activation active{domain()};
  return detail::reached(get());
}

void Event::synchronize() const {
  const Activation active{domain()};
  driver().EventSynchronize(get());
}

std::chrono::duration<double> Event::since(const Event& start) const {
  const Activation active{domain()};
  start.domain().native().require_alive();
  float milliseconds = 0;
  driver().EventElapsedTime(&milliseconds, start.get(), get());
  return std::chrono::duration<double, std::milli>{milliseconds};
}

}  // namespace isoctx
