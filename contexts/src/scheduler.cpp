#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/nested_use.hpp>
#include <isoctx/detail/scheduler.hpp>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/error.hpp>
#include <isoctx/limits.hpp>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "task_queue.hpp"

namespace isoctx::detail {

void check_queue_depth(std::size_t depth) {
  if (depth == 0 || depth > max_queue_depth) {
    throw InvalidArgument{fmt::format("a queue's depth can be 1 to {}, not {}", max_queue_depth, depth)};
  }
}

class Scheduler::Team {
 public:
  Team(std::span<const Context> contexts, std::size_t queue_depth) : queue_depth_{queue_depth} {
    for (const Context& context : contexts) workers_.emplace_back(*this, workers_.size(), context);
  }

  void enqueue(std::shared_ptr<Task> task, Assignee assignee) {
    std::ignore = driver();  // Throws in the child of a fork, which has no workers.
    if (assignee && *assignee >= workers_.size()) {
      throw InvalidArgument{fmt::format("there is no worker {} in a pool of {}", *assignee, workers_.size())};
    }
    while (!take_place()) {
      if (calling_worker() == nullptr) {
        wait_for_room();
      } else if (may_help(this, assignee)) {
        return help(this, *task, assignee);
      } else {
        ++waiting_;
        break;
      }
    }
    try {
      (assignee ? workers_[*assignee].named : unnamed_).push(std::move(task));
    } catch (...) {
      leave_place();
      throw;
    }
    wake(assignee);
  }

  static void help(const Team* team, Task& task, Assignee assignee) {
    if (!may_help(team, assignee)) return;
    const NestedUse nested{current->gpu};
    run(task, current->gpu);
  }

  void work(std::size_t number) {
    Worker& worker = workers_[number];
    current = &worker;
    // With the context current between tasks too, entering it for each costs next to nothing.
    std::optional<NativeScope> at_home;
    clean_up("enter a worker's context", [&] { at_home.emplace(worker.gpu.domain()->get()); });
    {
      const std::scoped_lock lock{mutex_};
      ++awake_;
    }
    while (const auto task = next(worker)) run(*task, worker.gpu);
    current = nullptr;
  }

  void stop() noexcept {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
    finish_if_drained();
  }

  [[nodiscard]] std::optional<std::size_t> calling_number() const noexcept {
    return calling_worker() != nullptr ? std::optional{current->number} : std::nullopt;
  }

 private:
  struct Worker {
    Worker(Team& owner, std::size_t index, const Context& context)
        : team{owner}, number{index}, gpu{context} {}

    TaskQueue named;
    Team& team;
    std::size_t number;
    Workspace gpu;
    bool asleep = false;
    std::condition_variable woken;
  };

  /// How long an idle worker whose waits spin looks for a task before it sleeps.
  static constexpr std::chrono::microseconds patience{100};

  /// Submitters are woken when the queue is half empty, which is far cheaper than once for each place. They
  /// also look by themselves this often, in case the tasks in front are waiting for them.
  static constexpr std::chrono::milliseconds longest_wait_for_room{2};

  static inline thread_local Worker* current = nullptr;

  [[nodiscard]] Worker* calling_worker() const noexcept {
    return current != nullptr && &current->team == this ? current : nullptr;
  }

  [[nodiscard]] static bool may_help(const Team* team, Assignee assignee) noexcept {
    return current != nullptr && &current->team == team &&
           assignee.value_or(current->number) == current->number;
  }

  /// Runs a task and waits for its GPU work, also if it throws. Returns the first error.
  static std::exception_ptr attempt(Task& task, Workspace& gpu) noexcept {
    const TimelineRange range{"isoctx task"};
    std::exception_ptr error;
    try {
      const DomainScope current_context{*gpu.domain()};
      task.run(gpu);
    } catch (...) {
      error = std::current_exception();
    }
    try {
      const TimelineRange waiting{"isoctx wait"};
      gpu.synchronize();
    } catch (const DeviceFault&) {
      return std::current_exception();  // The cause of whatever the task threw.
    } catch (...) {
      if (!error) error = std::current_exception();
    }
    return error;
  }

  static void run(Task& task, Workspace& gpu) noexcept {
    if (!task.claim()) return;
    const auto error = attempt(task, gpu);
    gpu.return_handles();
    clean_up("deliver a task's result", [&] { task.finish(error); });
  }

  [[nodiscard]] bool take_place() noexcept {
    if (waiting_++ < queue_depth_) return true;
    leave_place();
    return false;
  }

  void leave_place() noexcept {
    if (--waiting_ != queue_depth_ / 2) return;
    const std::scoped_lock lock{room_mutex_};
    room_.notify_all();
  }

  void wait_for_room() {
    std::unique_lock lock{room_mutex_};
    if (waiting_ >= queue_depth_) room_.wait_for(lock, longest_wait_for_room);
  }

  [[nodiscard]] bool has_work(const Worker& worker) const noexcept {
    return !worker.named.empty() || !unnamed_.empty();
  }

  /// The worker's next task, or null when the pool is stopping and no task is left that could submit one.
  std::shared_ptr<Task> next(Worker& worker) {
    const bool spins = worker.gpu.domain()->settings().wait == Wait::spin;
    do {
      auto task = worker.named.pop();
      if (!task) task = unnamed_.pop();
      if (task) {
        leave_place();
        wake(std::nullopt);  // This worker may have been woken for one of those that are left.
        return task;
      }
    } while ((spins && spin(worker)) || sleep(worker));
    return nullptr;
  }

  /// Whether work has come.
  bool spin(const Worker& worker) {
    ++spinning_;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!has_work(worker) && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    --spinning_;
    return has_work(worker);
  }

  /// Whether the pool goes on.
  bool sleep(Worker& worker) {
    std::unique_lock lock{mutex_};
    // Counted before its last look: a submitter that it misses then sees a sleeper to wake.
    ++sleeping_;
    worker.asleep = true;
    if (has_work(worker)) wake(worker);
    --awake_;
    finish_if_drained();
    worker.woken.wait(lock, [&] { return !worker.asleep || drained_; });
    ++awake_;
    return !drained_;
  }

  void wake(Assignee assignee) {
    if (sleeping_ == 0 || (!assignee && (spinning_ > 0 || unnamed_.empty()))) return;
    const std::scoped_lock lock{mutex_};
    if (assignee) return wake(workers_[*assignee]);
    if (const auto sleeper = std::ranges::find(workers_, true, &Worker::asleep); sleeper != workers_.end()) {
      wake(*sleeper);
    }
  }

  void wake(Worker& worker) {
    if (!std::exchange(worker.asleep, false)) return;
    --sleeping_;
    worker.woken.notify_one();
  }

  void finish_if_drained() {
    if (!stopping_ || awake_ > 0 || waiting_ > 0) return;
    drained_ = true;
    for (Worker& worker : workers_) worker.woken.notify_one();
  }

  TaskQueue unnamed_;
  alignas(cache_line) std::atomic<std::size_t> waiting_ = 0;
  alignas(cache_line) std::atomic<std::size_t> spinning_ = 0;
  alignas(cache_line) std::atomic<std::size_t> sleeping_ = 0;
  const std::size_t queue_depth_;
  std::deque<Worker> workers_;

  std::mutex mutex_;  // For these three, and for each worker's sleep.
  std::size_t awake_ = 0;
  bool stopping_ = false;
  bool drained_ = false;

  std::mutex room_mutex_;
  std::condition_variable room_;
};

Scheduler::Scheduler(std::span<const Context> contexts, std::size_t queue_depth)
    : team_{std::make_shared<Team>(contexts, queue_depth)} {}

std::function<void()> Scheduler::worker(std::size_t number) const {
  return [team = team_, number] { team->work(number); };
}

bool Scheduler::stop() noexcept {
  if (forked()) return false;
  team_->stop();
  return true;
}

void Scheduler::enqueue(std::shared_ptr<Task> task, Assignee assignee) {
  team_->enqueue(std::move(task), assignee);
}

std::optional<std::size_t> Scheduler::calling_worker() const noexcept { return team_->calling_number(); }

void Scheduler::Helper::operator()(Task& task) const { Team::help(team, task, assignee); }

}  // namespace isoctx::detail
