#include <fmt/core.h>

#include <atomic>
#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/domain.hpp>
#include <isoctx/log.hpp>

namespace isoctx {
namespace {

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

Domain::Domain(std::shared_ptr<detail::NativeContext> native,
               std::unique_ptr<detail::Compartment> compartment, std::string_view model,
               const Settings& settings)
    : native_{std::move(native)},
      origin_{.domain = next_id(), .space = native_->id()},
      name_{fmt::format("{} context {}", model, id())},
      settings_{settings},
      compartment_{std::move(compartment)} {
  if (settings.max_handles == 0) throw InvalidArgument{"max_handles must be at least 1"};
  if (native_->created()) detail::name_on_timeline(get(), name_);
  if (compartment_)
    detail::name_on_timeline(compartment_->streams().resolve(nullptr), name_ + ": default stream");
  detail::log(LogLevel::info, fmt::format("made {} on device {}", name_, device().ordinal));
}

Domain::~Domain() {
  if (compartment_ || attachment_) {
    detail::clean_up("release a context's streams and modules", [this] {
      const Activation active{*this};
      if (compartment_) detail::clean_up("wait for a context's work", [this] { synchronize(); });
      attachment_.reset();
      compartment_.reset();
    });
    detail::abandon(attachment_);
    detail::abandon(compartment_);
  }
  detail::log(LogLevel::info, fmt::format("ended {}", name_));
}

const Device& Domain::device() const noexcept { return native_->device(); }

CUcontext Domain::get() const noexcept { return native_->get(); }

void Domain::synchronize() {
  const Activation active{*this};
  if (compartment_) {
    compartment_->streams().synchronize(settings_.wait);
    native_->neighbourhood().release_if_quiet();
  } else if (settings_.wait == Wait::spin) {
    detail::driver().CtxSynchronize();
  } else {
    // An event sleeps whatever the context's flags are, which for the primary one are not ours to set.
    const auto end = detail::make_event(detail::event_flags(Wait::sleep));
    detail::driver().CtxRecordEvent(get(), end.get());
    detail::driver().EventSynchronize(end.get());
  }
}

void Domain::require(Origin owner, std::string_view what) const {
  if (owner.domain == 0 || owner.space == origin_.space) return;
  throw WrongContext{fmt::format(
      "{} belongs to context {}, whose memory {} cannot use; move it with Workspace::receive, or declare it "
      "ReadOnly",
      what, owner.domain, name_)};
}

}  // namespace isoctx
