#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/per_thread.hpp>
#include <isoctx/error.hpp>
#include <isoctx/thread_contexts.hpp>
#include <mutex>
#include <utility>

namespace isoctx {

struct ThreadContexts::Seat {
  explicit Seat(const ContextOptions& options) : context{options} {}

  Context context;
  Workspace gpu{context};
  int visits = 0;
};

struct ThreadContexts::State {
  /// A thread's hold on a seat, which ends with the thread. It keeps neither the seat nor the table alive.
  class Ticket {
   public:
    Ticket(const std::shared_ptr<State>& state, const std::shared_ptr<Seat>& seat)
        : state_{state}, seat_{seat} {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    ~Ticket() {
      if (const auto state = state_.lock(); state && !detail::forked()) {
        const std::scoped_lock lock{state->mutex};
        state->vacant.push_back(seat_.lock());
      }
    }

    [[nodiscard]] bool expired() const noexcept { return state_.expired(); }
    [[nodiscard]] std::shared_ptr<Seat> seat_at(const std::shared_ptr<State>& state) const noexcept {
      return state_.owner_before(state) || state.owner_before(state_) ? nullptr : seat_.lock();
    }

   private:
    std::weak_ptr<State> state_;
    std::weak_ptr<Seat> seat_;
  };

  explicit State(ThreadContextsOptions chosen) : options{std::move(chosen)} {}

  std::shared_ptr<Seat> take_seat() {
    std::unique_lock lock{mutex};
    if (!vacant.empty()) {
      auto seat = std::move(vacant.back());
      vacant.pop_back();
      return seat;
    }
    const int device = options.devices[dealt++ % options.devices.size()];
    lock.unlock();  // Making a context is slow, and threads that have one should not wait for it.
    auto seat = std::make_shared<Seat>(ContextOptions{options.model, device, options.settings});
    lock.lock();
    seats.push_back(seat);
    return seat;
  }

  const ThreadContextsOptions options;
  std::mutex mutex;
  std::size_t dealt = 0;
  std::vector<std::shared_ptr<Seat>> seats;
  std::vector<std::shared_ptr<Seat>> vacant;
};

ThreadContexts::ThreadContexts(ThreadContextsOptions options)
    : state_{std::make_shared<State>(std::move(options))} {
  if (state_->options.devices.empty()) throw InvalidArgument{"the list of devices is empty"};
  // Threads that OpenMP owns cannot throw, so what can be refused is refused here.
  for (const int ordinal : state_->options.devices) std::ignore = device(ordinal);
  state_->vacant.push_back(state_->take_seat());
}

ThreadContexts::Visit ThreadContexts::enter() {
  auto& tickets = detail::per_thread<std::vector<std::unique_ptr<State::Ticket>>>();
  for (const auto& ticket : tickets) {
    if (auto seat = ticket->seat_at(state_)) return Visit{std::move(seat)};
  }
  std::erase_if(tickets, [](const auto& ticket) { return ticket->expired(); });
  auto seat = state_->take_seat();
  tickets.push_back(std::make_unique<State::Ticket>(state_, seat));
  return Visit{std::move(seat)};
}

std::size_t ThreadContexts::size() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->seats.size();
}

ThreadContexts::Visit::Visit(std::shared_ptr<Seat> seat)
    : seat_{std::move(seat)}, scope_{*seat_->context.domain()} {
  ++seat_->visits;
}

ThreadContexts::Visit::~Visit() {
  if (--seat_->visits == 0) seat_->gpu.return_handles();
}

const Context& ThreadContexts::Visit::context() const noexcept { return seat_->context; }

Workspace& ThreadContexts::Visit::operator*() const noexcept { return seat_->gpu; }

}  // namespace isoctx
