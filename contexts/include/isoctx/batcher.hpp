#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/error.hpp>
#include <isoctx/future.hpp>
#include <isoctx/worker_pool.hpp>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

namespace isoctx {

struct BatcherOptions {
  Model model = default_model();
  int device = 0;
  std::size_t max_batch = 4096;
  std::size_t queue_depth = 16384;  ///< Waiting requests, beyond which submit blocks.
  std::size_t streams = 1;          ///< Batches that may be served at once, by different threads.
  bool serve_waits = false;         ///< Serve returns only when its GPU work has ended, which saves a wait.
  Settings settings{};
};

/// Gathers requests from many threads into batches. Whenever a stream is free it takes whatever has arrived,
/// so a lone request starts at once and batches grow with the load. Thread-safe.
///
/// A worker thread serves the batches, and so does a caller that would otherwise wait for one.
template <class Request, class Result>
class Batcher {
 public:
  /// Serves a batch with the context current, and returns a result for each request, in order. An exception
  /// goes to every request of that batch. It may submit requests, but must not wait for them.
  using Serve = std::function<std::vector<Result>(Workspace&, std::span<Request>)>;

  Batcher(const BatcherOptions& options, Serve serve)
      : options_{checked(options)},
        serve_{std::move(serve)},
        pool_{{.threads = 1,
               .model = options.model,
               .devices = {options.device},
               .settings = options.settings}} {
    for (std::size_t i = 0; i < options.streams; ++i) idle_.emplace_back(context());
  }

  /// The future is ready when the batch's GPU work has ended. The destructor serves every accepted request.
  Future<Result> submit(Request request) {
    boost::promise<Result> promise;
    auto future = promise.get_future();
    if (serving()) promise.set_wait_callback(std::function{[this](boost::promise<Result>& /*own*/) { drain(); }});
    auto lock = admit();
    if (!worker_called_) pool_.submit([this](Workspace& /*gpu*/) { work(); });
    worker_called_ = true;
    append(std::move(request), std::move(promise));
    if (batches_.size() > 1 && !idle_.empty() && !serving()) serve_next(lock);  // The worker is behind.
    return future;
  }

  /// Returns the result, or throws the batch's error. Unlike a future it spins if the settings say so, and
  /// needs no other thread to wake up.
  Result call(Request request) {
    Reply reply;
    auto lock = admit();
    append(std::move(request), &reply);
    const std::size_t batch = taken_ + batches_.size();
    while (taken_ < batch) {
      if (idle_.empty()) {
        await(lock, [&] { return taken_ >= batch || stream_free_; });
      } else {
        serve_next(lock);
      }
      if (!lock && taken_ < batch) lock = detail::lock_eagerly(mutex_);
    }
    await(lock, [&] { return reply.ready.load(); });
    if (reply.error) std::rethrow_exception(reply.error);
    return std::move(*reply.result);
  }

  /// Whether the caller is inside Serve, or in a continuation that a batch set off. It never waits for room.
  [[nodiscard]] bool serving() const noexcept { return server == this; }

  [[nodiscard]] const Context& context() const noexcept { return pool_.contexts().front(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Where a caller waits. It is gone as soon as it is ready.
  struct Reply {
    std::optional<Result> result;
    std::exception_ptr error;
    std::atomic<bool> ready = false;
  };
  using Recipient = std::variant<Reply*, boost::promise<Result>>;

  struct Batch {
    std::vector<Request> requests;
    std::vector<Recipient> recipients;
    std::vector<Result> results;
    std::exception_ptr error;
  };

  static inline thread_local const Batcher* server = nullptr;

  static const BatcherOptions& checked(const BatcherOptions& options) {
    if (options.max_batch == 0) throw InvalidArgument{"a Batcher's max_batch must be positive"};
    if (options.queue_depth == 0 || options.queue_depth > max_queue_depth) {
      throw InvalidArgument{"a Batcher's queue_depth must be 1 to max_queue_depth"};
    }
    if (options.streams == 0 || options.streams > max_threads) {
      throw InvalidArgument{"a Batcher's streams must be 1 to max_threads"};
    }
    return options;
  }

  /// The lock, once there is room for a request.
  Lock admit() {
    std::ignore = detail::driver();  // Throws in the child of a fork, which has no worker.
    auto lock = detail::lock_eagerly(mutex_);
    changed_.wait(lock, [this] { return waiting_ < options_.queue_depth || serving(); });
    return lock;
  }

  void append(Request&& request, Recipient&& recipient) {
    if (batches_.empty() || batches_.back().requests.size() == options_.max_batch) batches_.emplace_back();
    Batch& batch = batches_.back();
    try {
      batch.recipients.push_back(std::move(recipient));
      batch.requests.push_back(std::move(request));
    } catch (...) {
      batch.recipients.resize(batch.requests.size());
      if (batch.requests.empty()) batches_.pop_back();
      throw;
    }
    ++waiting_;
  }

  /// Waits for a condition on atomics, with the lock held or not, and leaves it released.
  void await(Lock& lock, const std::predicate auto& condition) {
    if (options_.settings.wait == Wait::sleep) {
      if (!lock) lock = Lock{mutex_};
      changed_.wait(lock, condition);
    }
    lock = {};
    while (!condition()) std::this_thread::yield();
  }

  /// Serves batches until none waits, and returns the lock.
  Lock drain() {
    for (;;) {
      auto lock = detail::lock_eagerly(mutex_);
      changed_.wait(lock, [this] { return batches_.empty() || !idle_.empty(); });
      if (batches_.empty()) return lock;
      serve_next(lock);
    }
  }

  void work() {
    const Lock lock = drain();
    worker_called_ = false;
  }

  /// Serves the oldest batch on a free stream, and leaves the lock released.
  void serve_next(Lock& lock) {
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    Workspace gpu = std::move(idle_.back());
    idle_.pop_back();
    waiting_ -= batch.requests.size();
    stream_free_ = !idle_.empty();
    ++taken_;
    lock = {};
    changed_.notify_all();

    const Batcher* outer = std::exchange(server, this);
    run(batch, gpu);
    change([&] {
      idle_.push_back(std::move(gpu));
      stream_free_ = true;
    });
    batch.requests.clear();
    // Backwards, so that a thread that collects its futures in order is woken once and not for each.
    for (std::size_t i = batch.recipients.size(); i-- > 0;) {
      detail::clean_up("deliver a request's result", [&] { deliver(batch, i); });
    }
    server = outer;
    if (options_.settings.wait == Wait::sleep) change([] {});  // Wakes the callers.
  }

  void change(const std::invocable auto& edit) {
    {
      const Lock lock = detail::lock_eagerly(mutex_);
      edit();
    }
    changed_.notify_all();
  }

  void run(Batch& batch, Workspace& gpu) noexcept {
    try {
      const auto active = gpu.activate();
      batch.results = serve_(gpu, batch.requests);
      if (!options_.serve_waits) gpu.synchronize();
      if (batch.results.size() != batch.requests.size())
        throw Error{"a batch needs one result for each request"};
    } catch (...) {
      batch.error = std::current_exception();
      detail::clean_up("wait for a failed batch", [&] { gpu.synchronize(); });
    }
    gpu.return_handles();
  }

  static void deliver(Batch& batch, std::size_t i) {
    if (auto* promise = std::get_if<boost::promise<Result>>(&batch.recipients[i])) {
      return batch.error ? detail::set_exception(*promise, batch.error)
                         : promise->set_value(std::move(batch.results[i]));
    }
    Reply& reply = *std::get<Reply*>(batch.recipients[i]);
    reply.error = batch.error;
    if (!batch.error) reply.result.emplace(std::move(batch.results[i]));
    reply.ready = true;
  }

  BatcherOptions options_;
  Serve serve_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> batches_;  // All but the last are full.
  std::vector<Workspace> idle_;
  std::size_t waiting_ = 0;
  bool worker_called_ = false;
  // On a cache line of their own, since callers spin on them.
  alignas(64) std::atomic<std::size_t> taken_ = 0;
  std::atomic<bool> stream_free_ = true;
  alignas(64) WorkerPool pool_;  // Last, so that it drains while the rest lives.
};

}  // namespace isoctx
