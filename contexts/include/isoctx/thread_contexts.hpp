#pragma once

#include <cstddef>
#include <isoctx/context.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <vector>

namespace isoctx {

struct ThreadContextsOptions {
  Model model = default_model();
  std::vector<int> devices{0};  ///< New contexts are dealt to these in turn.
  Settings settings{};
};

/// A context and a Workspace for each thread that the program owns: OpenMP's, std::thread's, any.
/// Thread-safe.
///
/// A thread gets them on its first visit and keeps them until it ends. They then pass as they are, device
/// globals included, to the next new thread, so there are never more than there were threads at once.
class ThreadContexts {
  struct Seat;
  struct State;

 public:
  /// Keeps the thread's context current until the end of the scope. Must end on the thread that made it.
  /// Work queued during a visit may outlast it.
  class [[nodiscard]] Visit {
   public:
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    [[nodiscard]] const Context& context() const noexcept;
    [[nodiscard]] Workspace& operator*() const noexcept;
    Workspace* operator->() const noexcept { return &**this; }

   private:
    friend ThreadContexts;
    explicit Visit(std::shared_ptr<Seat> seat);

    std::shared_ptr<Seat> seat_;
    detail::DomainScope scope_;
  };

  /// Makes the first context, so that options which cannot work throw here and not on a thread.
  explicit ThreadContexts(ThreadContextsOptions options = {});

  /// Starts a visit of the calling thread to its context. Visits may nest.
  Visit enter();

  /// How many contexts have been made.
  [[nodiscard]] std::size_t size() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace isoctx
