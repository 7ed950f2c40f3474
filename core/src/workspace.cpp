#include <fmt/core.h>

#include <atomic>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/nested_use.hpp>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/event.hpp>
#include <isoctx/workspace.hpp>
#include <limits>

#include "enqueue.hpp"
#include "handle_pool.hpp"
#include "staging.hpp"

namespace isoctx {
namespace {

void require_equal_sizes(std::size_t from, std::size_t to) {
  if (from != to) throw InvalidArgument{fmt::format("cannot copy {} bytes into {} bytes", from, to)};
}

/// Whether a transfer is large enough, and its host side fit, to bypass the staging pages.
bool goes_direct(std::span<const std::byte> host) {
  return host.size() > detail::Staging::page_bytes && detail::is_pinned(host);
}

}  // namespace

struct Workspace::State {
  explicit State(Stream queue) : stream{std::move(queue)} {}
  ~State() { return_handles(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] detail::HandlePool& pool() const { return stream.domain()->native().handles(); }

  void copy_unstaged(std::span<const std::byte> from, std::span<std::byte> to) {
    detail::copy_async(stream, from, to);
    stream.synchronize();
    staging.rewind();
  }

  void return_handles() noexcept {
    if (!handles) return;
    detail::clean_up("return library handles", [this] {
      const detail::Enqueue queue{stream};
      pool().take_back(std::move(handles), queue);
    });
    if (handles) pool().write_off(std::move(handles));
  }

  static inline std::atomic<std::uint64_t> last_id = 0;

  std::uint64_t id = ++last_id;
  Stream stream;
  Event end{stream.domain()};
  detail::Staging staging{stream};
  std::unique_ptr<detail::HandleSet> handles;
  int nested_uses = 0;
};

Workspace::Workspace(std::shared_ptr<Domain> domain) : Workspace{Stream{std::move(domain)}} {}
Workspace::Workspace(Stream stream) : state_{std::make_unique<State>(std::move(stream))} {}
Workspace::Workspace(Workspace&&) noexcept = default;
Workspace& Workspace::operator=(Workspace&&) noexcept = default;
Workspace::~Workspace() = default;

const Stream& Workspace::stream() const noexcept { return state_->stream; }

void Workspace::synchronize() {
  // Unlike a wait on the stream, an event on it also comes after the default stream's work.
  const detail::Enqueue queue{stream()};
  detail::driver().EventRecord(state_->end.get(), queue);
  // Threads take turns in the driver, and asking is the shorter call.
  if (!detail::reached(state_->end.get())) detail::driver().EventSynchronize(state_->end.get());
  state_->staging.rewind();
}

void Workspace::upload_bytes(std::span<const std::byte> from, DeviceSpan<std::byte> to) {
  require_equal_sizes(from.size(), to.size());
  const Activation active = activate();
  require(to, "the destination");
  detail::require_host_memory(from);
  if (!from.empty() && detail::capturing(stream().get())) {
    throw InvalidArgument{
        "a graph cannot hold this call, which has to be done with its host data when it returns; make the "
        "call outside the capture, or use upload_async from pinned memory"};
  }
  if (!goes_direct(from)) return state_->staging.upload(from, raw(to));
  state_->copy_unstaged(from, raw(to));
}

void Workspace::download_bytes(DeviceSpan<const std::byte> from, std::span<std::byte> to) {
  require_equal_sizes(from.size(), to.size());
  const Activation active = activate();
  require(from, "the source");
  detail::require_host_memory(to);
  if (!goes_direct(to)) return state_->staging.download(raw(from), to);
  state_->copy_unstaged(raw(from), to);
}

void Workspace::copy_bytes(std::span<const std::byte> from, std::span<std::byte> to) const {
  require_equal_sizes(from.size(), to.size());
  detail::copy_async(stream(), from, to);
}

void Workspace::zero_bytes(DeviceSpan<std::byte> range) const {
  require(range, "the range to clear");
  if (range.empty()) return;
  detail::driver().MemsetD8Async(detail::address(range.data()), 0, range.size(), detail::Enqueue{stream()});
}

void Workspace::require_bytes(DeviceSpan<const std::byte> range, std::string_view what) const {
  if (range.empty()) return;
  if (range.origin().domain != 0) return domain()->require(range.origin(), what);

  const Activation active = activate();
  const auto facts = detail::facts_of(range.data());
  if (facts.type == 0) {
    throw InvalidArgument{fmt::format("{} is not device or pinned memory; upload it first", what)};
  }
  if (facts.type == CU_MEMORYTYPE_DEVICE && facts.managed == 0 && facts.context != nullptr &&
      facts.context != domain()->get()) {
    throw WrongContext{fmt::format("{} belongs to CUcontext {}, not to {} (CUcontext {})", what,
                                   static_cast<void*>(facts.context), domain()->name(),
                                   static_cast<void*>(domain()->get()))};
  }
  if (facts.type == CU_MEMORYTYPE_DEVICE && facts.managed == 0 && facts.device != device().ordinal) {
    throw WrongContext{fmt::format("{} is memory of device {}, but {} is on device {}", what, facts.device,
                                   domain()->name(), device().ordinal)};
  }
  const std::size_t room = facts.start + facts.bytes - detail::address(range.data());
  if (range.size() > room) {
    throw InvalidArgument{
        fmt::format("{} has {} bytes, but its allocation ends after {}", what, range.size(), room)};
  }
}

detail::AnyHandle& Workspace::borrow(const detail::HandleRequest& request) {
  const Activation active = activate();
  if (!state_->handles) {
    const std::size_t cap =
        state_->nested_uses == 0 ? domain()->settings().max_handles : std::numeric_limits<std::size_t>::max();
    state_->handles = state_->pool().lend(state_->id, detail::Enqueue{stream()}, cap);
  }
  return state_->handles->get(request, stream().get());
}

void Workspace::return_handles() noexcept { state_->return_handles(); }

detail::NestedUse::NestedUse(Workspace& gpu) noexcept
    : state_{*gpu.state_}, outer_{std::move(state_.handles)} {
  ++state_.nested_uses;
}

detail::NestedUse::~NestedUse() {
  state_.return_handles();
  state_.handles = std::move(outer_);
  --state_.nested_uses;
}

}  // namespace isoctx
