#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <isoctx/context.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace isoctx::detail {

class Task {
 public:
  virtual ~Task() = default;

  /// Queues the task's GPU work.
  virtual void run(Workspace& gpu) = 0;
  /// Called once that work has ended, with the first error of either, or null.
  virtual void finish(const std::exception_ptr& error) = 0;

  /// True for the one caller that gets to run the task.
  [[nodiscard]] bool claim() noexcept { return !claimed_.test_and_set(); }

 private:
  std::atomic_flag claimed_;
};

/// A worker's number, or none for whichever is free first.
using Assignee = std::optional<std::size_t>;

/// The queue and the workers of a WorkerPool. Threads and futures stay in header code, where they come from
/// the program's own Boost, so the library holds none to clash with it.
class Scheduler {
  class Team;

 public:
  /// Runs a queued task now, if it has not started and the caller is a worker that it could go to. It may
  /// outlive the scheduler.
  struct Helper {
    void operator()(Task& task) const;

    const Team* team;
    Assignee assignee;
  };

  /// Has a worker for each context.
  Scheduler(std::span<const Context> contexts, std::size_t queue_depth);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// The body of a worker's thread. It keeps the queue and the workers' contexts for as long as it exists.
  [[nodiscard]] std::function<void()> worker(std::size_t number) const;

  /// Makes the workers return once every task has run. False in the child of a fork, which has none.
  [[nodiscard]] bool stop() noexcept;

  void enqueue(std::shared_ptr<Task> task, Assignee assignee);

  /// The calling thread's number, if it is one of these workers.
  [[nodiscard]] std::optional<std::size_t> calling_worker() const noexcept;

  [[nodiscard]] Helper helper(Assignee assignee) const noexcept { return {team_.get(), assignee}; }

 private:
  std::shared_ptr<Team> team_;
};

/// `count` contexts, dealt to the devices in turn.
[[nodiscard]] std::vector<Context> make_contexts(std::size_t count, Model model, std::span<const int> devices,
                                                 const Settings& settings);

}  // namespace isoctx::detail
