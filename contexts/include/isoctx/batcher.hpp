#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/detail/eager_promise.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/striped.hpp>
#include <isoctx/error.hpp>
#include <isoctx/future.hpp>
#include <isoctx/worker_pool.hpp>
#include <iterator>
#include <memory>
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
  /// goes to every request of that batch. It, and a synchronous continuation of a future, may submit requests
  /// but must not wait for any.
  using Serve = std::function<std::vector<Result>(Workspace&, std::span<Request>)>;

  Batcher(const BatcherOptions& options, Serve serve)
      : options_{checked(options)},
        serve_{std::move(serve)},
        pool_{{.threads = 1,
               .model = options.model,
               .devices = {options.device},
               .settings = options.settings}} {
    for (std::size_t i = 0; i < options.streams; ++i) desk_->idle.emplace_back(context());
  }

  /// Serves every accepted request.
  ~Batcher() { detail::abandon_if_forked(desk_); }
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;

  /// The future is ready when the batch's GPU work has ended.
  /// With Wait::spin here and in the settings, waits on the future, even timed ones, spin for the next 10 ms.
  Future<Result> submit(Request request, Wait wait = Wait::sleep) {
    Promise promise;
    auto future = promise.get_future();
    if (serving()) {
      promise.before_waiting([this] { drain(); });
    } else if (wait == Wait::spin && options_.settings.wait == Wait::spin) {
      promise.spin_before_waiting();
    }
    const std::size_t before = accept({std::move(request), std::move(promise)});
    if (!worker_called_ && !worker_called_.exchange(true)) call_worker();
    if (submits_before_help > 0) {
      --submits_before_help;
    } else if (before >= options_.max_batch && help()) {
      submits_before_help = options_.max_batch / 2;
    }
    return future;
  }

  /// Returns the result, or throws the batch's error. Unlike a future it spins if the settings say so, and
  /// needs no other thread to wake up.
  Result call(Request request) {
    Reply reply;
    accept({std::move(request), &reply});
    while (!reply.taken) {
      await([&] { return reply.taken || stream_free_; });
      if (!reply.taken) serve_next();
    }
    await([&] { return reply.ready.load(); });
    if (reply.error) std::rethrow_exception(reply.error);
    return std::move(*reply.result);
  }

  /// Serves a batch on the calling thread, or returns false if no stream is free or no request waits. For a
  /// submitter that sees the worker behind.
  bool help() { return stream_free_ && waiting_ > 0 && !serving() && !detail::forked() && serve_next(); }

  /// Whether the caller is inside Serve, or in a continuation that a batch set off. It never waits for room.
  [[nodiscard]] bool serving() const noexcept { return server == this; }

  [[nodiscard]] const Context& context() const noexcept { return pool_.contexts().front(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Where a caller waits. It is gone as soon as it is ready.
  struct Reply {
    std::optional<Result> result;
    std::exception_ptr error;
    std::atomic<bool> taken = false;
    std::atomic<bool> ready = false;
  };
  using Promise = detail::EagerPromise<Result>;
  using Recipient = std::variant<Reply*, Promise>;

  struct Entry {
    Request request;
    Recipient recipient;
  };

  struct Inbox {
    std::vector<Entry> entries;
    std::size_t taken = 0;             ///< Those at the front, which are gone.
    std::atomic<bool> filled = false;  ///< Lets a server pass by without the lock.

    void compact() {
      if (taken < entries.size()) {
        entries = std::vector(std::make_move_iterator(entries.begin() + taken),
                              std::make_move_iterator(entries.end()));
      } else {
        entries.clear();
        filled = false;
      }
      taken = 0;
    }
  };

  struct Batch {
    std::vector<Request> requests;
    std::vector<Recipient> recipients;
    std::vector<Result> results;
    std::exception_ptr error;
  };

  /// Where the threads meet. A fork may catch any of them in the middle of using it.
  struct Desk {
    detail::Striped<Inbox> inboxes;
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Workspace> idle;
    std::size_t next_inbox = 0;
  };

  static inline thread_local const Batcher* server = nullptr;
  /// Keeps one submitter from serving for all, and falling behind with its own work.
  static inline thread_local std::size_t submits_before_help = 0;

  static BatcherOptions checked(const BatcherOptions& options) {
    if (options.max_batch == 0) throw InvalidArgument{"a Batcher's max_batch must be positive"};
    detail::check_queue_depth(options.queue_depth);
    if (options.streams == 0 || options.streams > max_threads) {
      throw InvalidArgument{"a Batcher's streams must be 1 to max_threads"};
    }
    return options;
  }

  /// Queues a request, once there is room, and returns how many were waiting.
  std::size_t accept(Entry&& entry) {
    std::ignore = detail::driver();  // Throws in the child of a fork, which has no worker.
    std::size_t before = waiting_++;
    for (; before >= options_.queue_depth && !serving(); before = waiting_++) {
      change([this] { --waiting_; });
      sleep_until([this] { return waiting_ < options_.queue_depth; });
    }
    try {
      auto& inbox = desk_->inboxes.own();
      const Lock lock = detail::lock_eagerly(inbox.mutex);
      inbox.entries.push_back(std::move(entry));
      inbox.filled = true;
    } catch (...) {
      change([this] { --waiting_; });
      throw;
    }
    return before;
  }

  /// The work is done when the errand ends, so also if its task cannot be queued or cannot start.
  void call_worker() noexcept {
    const auto do_work = [](Batcher* batcher) { batcher->work(); };
    std::unique_ptr<Batcher, decltype(do_work)> errand{this, do_work};
    detail::clean_up("wake a Batcher's worker", [&] {
      pool_.submit([errand = std::move(errand)](Workspace& /*gpu*/) mutable { errand.reset(); });
    });
  }

  /// While callers serve, the worker stands back for a moment: it would only take a core from one of them.
  void work() {
    do {
      drain(std::chrono::milliseconds{1});
      worker_called_ = false;
    } while (waiting_ > 0 && !worker_called_.exchange(true));
  }

  /// Serves batches until no request waits. Before each, the others in flight have `patience` to end.
  void drain(std::chrono::milliseconds patience = {}) {
    while (waiting_ > 0) {
      Lock lock = detail::lock_eagerly(desk_->mutex);
      desk_->changed.wait_for(lock, patience,
                              [this] { return waiting_ == 0 || desk_->idle.size() == options_.streams; });
      desk_->changed.wait(lock, [this] { return waiting_ == 0 || !desk_->idle.empty(); });
      lock.unlock();
      serve_next();
    }
  }

  void sleep_until(const std::predicate auto& condition) {
    Lock lock = detail::lock_eagerly(desk_->mutex);
    desk_->changed.wait(lock, condition);
  }

  void await(const std::predicate auto& condition) {
    if (options_.settings.wait == Wait::sleep) return sleep_until(condition);
    while (!condition()) std::this_thread::yield();
  }

  void change(const std::invocable auto& edit) {
    {
      const Lock lock = detail::lock_eagerly(desk_->mutex);
      edit();
    }
    desk_->changed.notify_all();
  }

  /// Fills a batch from the inboxes, each of which comes first in turn. With the lock held.
  void gather(Batch& batch) {
    const std::size_t most = std::min(waiting_.load(), options_.max_batch);
    batch.requests.reserve(most);
    batch.recipients.reserve(most);
    for (std::size_t visits = 0; visits < desk_->inboxes.size && batch.requests.size() < most; ++visits) {
      auto& inbox = desk_->inboxes[desk_->next_inbox++];
      if (!inbox.filled) continue;
      const Lock lock = detail::lock_eagerly(inbox.mutex);
      while (inbox.taken < inbox.entries.size() && batch.requests.size() < most) {
        Entry& entry = inbox.entries[inbox.taken++];
        batch.requests.push_back(std::move(entry.request));
        batch.recipients.push_back(std::move(entry.recipient));
        if (auto* reply = std::get_if<Reply*>(&batch.recipients.back())) (*reply)->taken = true;
      }
      if (2 * inbox.taken >= inbox.entries.size()) inbox.compact();
    }
  }

  /// Serves a batch, unless another thread has taken the last stream or the last request.
  bool serve_next() {
    Batch batch;
    std::optional<Workspace> gpu;
    change([&] {
      if (desk_->idle.empty()) return;
      detail::clean_up("gather a batch", [&] { gather(batch); });
      if (batch.requests.empty()) return;
      waiting_ -= batch.requests.size();
      gpu.emplace(std::move(desk_->idle.back()));
      desk_->idle.pop_back();
      stream_free_ = !desk_->idle.empty();
    });
    if (!gpu) {
      std::this_thread::yield();
      return false;
    }

    const Batcher* outer = std::exchange(server, this);
    run(batch, *gpu);
    change([&] {
      desk_->idle.push_back(std::move(*gpu));
      stream_free_ = true;
    });
    batch.requests.clear();
    // Backwards, so that a thread that collects its futures in order is woken once and not for each.
    for (std::size_t i = batch.recipients.size(); i-- > 0;) {
      detail::clean_up("deliver a request's result", [&] { deliver(batch, i); });
    }
    server = outer;
    if (options_.settings.wait == Wait::sleep) change([] {});  // Wakes the callers.
    return true;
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
    if (auto* promise = std::get_if<Promise>(&batch.recipients[i])) {
      return batch.error ? promise->fail(batch.error) : promise->keep(std::move(batch.results[i]));
    }
    Reply& reply = *std::get<Reply*>(batch.recipients[i]);
    reply.error = batch.error;
    if (!batch.error) reply.result.emplace(std::move(batch.results[i]));
    reply.ready = true;
  }

  BatcherOptions options_;
  Serve serve_;
  std::unique_ptr<Desk> desk_ = std::make_unique<Desk>();
  // Every caller writes the first of these and reads the others, so they lie on different cache lines.
  alignas(64) std::atomic<std::size_t> waiting_ = 0;  // Admitted, and perhaps not yet in an inbox.
  alignas(64) std::atomic<bool> stream_free_ = true;
  std::atomic<bool> worker_called_ = false;
  alignas(64) WorkerPool pool_;  // Last, so that it drains while the rest lives.
};

}  // namespace isoctx
