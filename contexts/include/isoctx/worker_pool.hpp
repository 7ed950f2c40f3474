#pragma once

#include <boost/thread/thread_only.hpp>
#include <concepts>
#include <cstddef>
#include <functional>
#include <isoctx/context.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/promised_task.hpp>
#include <isoctx/detail/scheduler.hpp>
#include <isoctx/future.hpp>
#include <isoctx/limits.hpp>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace isoctx {

struct PoolOptions {
  std::size_t threads = 4;  ///< At most max_threads.
  Model model = default_model();
  std::vector<int> devices{0};     ///< Workers are dealt to these in turn.
  std::size_t queue_depth = 1024;  ///< Waiting tasks, beyond which submit blocks. At most max_queue_depth.
  Settings settings{};
};

/// Persistent threads, each with a context and a Workspace. Thread-safe.
///
/// A task runs with its worker's context current. Its future is ready when the work that it queued on the
/// workspace's stream or the default stream has ended, and carries the errors of the task and of that work. A
/// last error of the CUDA runtime that the task has not taken with cudaGetLastError is one: it is all that
/// tells of a failed `<<<>>>`.
///
/// A task may submit others and wait for them: a worker runs a task itself rather than wait for it to start,
/// or for room in the queue. Only a task for another named worker is queued past the depth.
class WorkerPool {
 public:
  /// Makes every context before it returns, or throws and leaves none.
  explicit WorkerPool(const PoolOptions& options = {})
      : contexts_{contexts_for(options)}, scheduler_{contexts_, options.queue_depth} {
    try {
      threads_->reserve(size());
      for (std::size_t i = 0; i < size(); ++i) threads_->emplace_back(scheduler_.worker(i));
    } catch (...) {
      join();
      throw;
    }
  }

  /// Waits for every accepted task. In one of its own tasks it returns at once, and the workers end when they
  /// have run them. As with any object, no other call of it may still be running.
  ~WorkerPool() { join(); }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Runs `task(workspace)` on the first free worker.
  template <std::invocable<Workspace&> F>
  auto submit(F task) {
    return enqueue(std::move(task), std::nullopt);
  }

  /// Runs `task(workspace)` on one worker, which starts the tasks named for it in order, but for one that it
  /// runs itself rather than wait.
  template <std::invocable<Workspace&> F>
  auto submit_to(std::size_t worker, F task) {
    return enqueue(std::move(task), worker);
  }

  [[nodiscard]] std::size_t size() const noexcept { return contexts_.size(); }
  /// Each worker's context.
  [[nodiscard]] std::span<const Context> contexts() const noexcept { return contexts_; }
  /// Inside a task, the number of the worker that runs it.
  [[nodiscard]] std::optional<std::size_t> worker() const noexcept { return scheduler_.calling_worker(); }

 private:
  static std::vector<Context> contexts_for(const PoolOptions& options) {
    detail::check_queue_depth(options.queue_depth);
    return detail::make_contexts(options.threads, options.model, options.devices, options.settings);
  }

  template <class F>
  auto enqueue(F function, detail::Assignee assignee) {
    auto task = std::make_shared<detail::PromisedTask<F>>(std::move(function));
    auto future = task->promise().get_future();
    if (worker()) {
      using Promise = std::remove_reference_t<decltype(task->promise())>;
      const std::function<void(Promise&)> on_wait = [help = scheduler_.helper(assignee),
                                                     weak = std::weak_ptr{task}](Promise&) {
        if (const auto awaited = weak.lock()) help(*awaited);
      };
      task->promise().set_wait_callback(on_wait);
    }
    scheduler_.enqueue(std::move(task), assignee);
    return future;
  }

  void join() noexcept {
    if (scheduler_.stop()) {
      for (boost::thread& thread : *threads_) worker() ? thread.detach() : thread.join();
    } else {
      detail::abandon(threads_);
    }
  }

  std::vector<Context> contexts_;
  detail::Scheduler scheduler_;
  std::unique_ptr<std::vector<boost::thread>> threads_ = std::make_unique<std::vector<boost::thread>>();
};

}  // namespace isoctx
