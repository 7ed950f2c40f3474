#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/detail/scheduler.hpp>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/error.hpp>
#include <isoctx/limits.hpp>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

namespace isoctx::detail {

class Scheduler::Team {
 public:
  Team(std::span<const Context> contexts, std::size_t queue_depth) : queue_depth_{queue_depth} {
    if (queue_depth == 0 || queue_depth > max_queue_depth) {
      throw InvalidArgument{
          fmt::format("a queue's depth can be 1 to {}, not {}", max_queue_depth, queue_depth)};
    }
    for (const Context& context : contexts) workers_.emplace_back(*this, workers_.size(), context);
  }

  void enqueue(std::shared_ptr<Task> task, Assignee assignee) {
    std::ignore = driver();  // Throws in the child of a fork, which has no workers.
    if (assignee && *assignee >= workers_.size()) {
      throw InvalidArgument{fmt::format("there is no worker {} in a pool of {}", *assignee, workers_.size())};
    }
    auto lock = lock_eagerly(mutex_);
    if (calling_worker() == nullptr) {
      while (waiting_ >= queue_depth_) room_.wait_for(lock, longest_wait_for_room);
    } else if (waiting_ >= queue_depth_ && may_help(assignee)) {
      lock.unlock();
      return help(*task, assignee);
    }
    (assignee ? workers_[*assignee].named : unnamed_).push_back(std::move(task));
    ++waiting_;
    ++unfinished_;
    ++arrivals_;
    wake(assignee);
  }

  void help(Task& task, Assignee assignee) {
    if (!may_help(assignee)) return;
    // The helped task gets the workspace as it is: returning the handles would take the helper's too.
    if (task.claim()) finish(task, attempt(task, current->gpu));
  }

  void work(std::size_t number) {
    Worker& worker = workers_[number];
    current = &worker;
    // With the context current between tasks too, entering it for each costs next to nothing.
    std::optional<NativeScope> at_home;
    clean_up("enter a worker's context", [&] { at_home.emplace(worker.gpu.domain()->get()); });
    for (auto task = next(worker, false); task; task = next(worker, true)) {
      if (task->claim()) {
        const auto error = attempt(*task, worker.gpu);
        worker.gpu.return_handles();
        finish(*task, error);
      }
      task.reset();
    }
    current = nullptr;
  }

  void stop() noexcept {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
    wake_all();
  }

  [[nodiscard]] std::optional<std::size_t> calling_number() const noexcept {
    return calling_worker() != nullptr ? std::optional{current->number} : std::nullopt;
  }

 private:
  using Queue = std::deque<std::shared_ptr<Task>>;

  struct Worker {
    Worker(Team& owner, std::size_t index, const Context& context)
        : team{owner}, number{index}, gpu{context} {}

    Team& team;
    std::size_t number;
    Workspace gpu;
    Queue named;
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

  [[nodiscard]] bool may_help(Assignee assignee) const noexcept {
    return calling_worker() != nullptr && assignee.value_or(current->number) == current->number;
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

  static void finish(Task& task, const std::exception_ptr& error) noexcept {
    clean_up("deliver a task's result", [&] { task.finish(error); });
  }

  /// The worker's next task, or null when the pool is stopping and no task is left that could submit one.
  std::shared_ptr<Task> next(Worker& worker, bool finished_one) {
    auto lock = lock_eagerly(mutex_);
    if (finished_one && --unfinished_ == 0 && stopping_) wake_all();
    for (bool may_spin = worker.gpu.domain()->settings().wait == Wait::spin;; may_spin = false) {
      if (Queue& queue = worker.named.empty() ? unnamed_ : worker.named; !queue.empty()) {
        auto task = std::move(queue.front());
        queue.pop_front();
        if (--waiting_ == queue_depth_ / 2) room_.notify_all();
        if (!unnamed_.empty()) wake(std::nullopt);  // This worker may have been woken for one of those.
        return task;
      }
      if (stopping_ && unfinished_ == 0) return nullptr;
      if (may_spin) {
        spin(lock);
      } else {
        worker.asleep = true;
        worker.woken.wait(lock, [&] { return !worker.asleep; });
      }
    }
  }

  void spin(std::unique_lock<std::mutex>& lock) {
    const auto seen = arrivals_.load();
    ++spinning_;
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (arrivals_ == seen && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    lock = lock_eagerly(mutex_);
    --spinning_;
  }

  void wake(Assignee assignee) {
    if (assignee) return wake(workers_[*assignee]);
    if (spinning_ > 0) return;
    if (const auto sleeper = std::ranges::find(workers_, true, &Worker::asleep); sleeper != workers_.end()) {
      wake(*sleeper);
    }
  }

  static void wake(Worker& worker) {
    if (std::exchange(worker.asleep, false)) worker.woken.notify_one();
  }

  void wake_all() {
    for (Worker& worker : workers_) wake(worker);
  }

  const std::size_t queue_depth_;
  std::mutex mutex_;
  std::condition_variable room_;
  Queue unnamed_;
  std::size_t waiting_ = 0;
  std::size_t unfinished_ = 0;
  std::size_t spinning_ = 0;
  std::atomic<std::size_t> arrivals_ = 0;
  bool stopping_ = false;
  std::deque<Worker> workers_;
};

Scheduler::Scheduler(std::span<const Context> contexts, std::size_t queue_depth)
    : team_{std::make_unique<Team>(contexts, queue_depth)} {}

Scheduler::~Scheduler() = default;

void Scheduler::work(std::size_t number) { team_->work(number); }

bool Scheduler::stop() noexcept {
  if (forked() || calling_worker()) {
    std::ignore = team_.release();
    return false;
  }
  team_->stop();
  return true;
}

void Scheduler::enqueue(std::shared_ptr<Task> task, Assignee assignee) {
  team_->enqueue(std::move(task), assignee);
}

std::optional<std::size_t> Scheduler::calling_worker() const noexcept { return team_->calling_number(); }

void Scheduler::help(Task& task, Assignee assignee) { team_->help(task, assignee); }

}  // namespace isoctx::detail
