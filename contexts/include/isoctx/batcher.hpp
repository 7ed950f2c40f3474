#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <isoctx/error.hpp>
#include <isoctx/future.hpp>
#include <isoctx/worker_pool.hpp>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace isoctx {

struct BatcherOptions {
  Model model = default_model();
  int device = 0;
  std::size_t max_batch = 4096;
  std::size_t queue_depth = 16384;  ///< Waiting requests, beyond which submit blocks.
  Settings settings{};
};

/// Gathers requests from many threads into batches. Whenever its stream is free it takes whatever has
/// arrived, so a lone request starts at once and batches grow with the load. Thread-safe.
template <class Request, class Result>
class Batcher {
 public:
  /// Serves a batch with the context current, and returns a result for each request, in order. An exception
  /// goes to every request of that batch.
  using Serve = std::function<std::vector<Result>(Workspace&, std::span<Request>)>;

  Batcher(const BatcherOptions& options, Serve serve)
      : options_{options},
        serve_{std::move(serve)},
        pool_{{.threads = 1, .model = options.model, .devices = {options.device}, .settings = options.settings}} {
    if (options.max_batch == 0 || options.queue_depth == 0 || options.queue_depth > max_queue_depth) {
      throw InvalidArgument{"a Batcher's max_batch must be positive, and its queue_depth 1 to max_queue_depth"};
    }
  }

  /// The future is ready when the batch's GPU work has ended. The destructor serves every accepted request.
  Future<Result> submit(Request request) {
    boost::promise<Result> promise;
    auto future = promise.get_future();
    std::unique_lock lock{mutex_};
    room_.wait(lock, [&] { return waiting_.size() < options_.queue_depth || pool_.worker(); });
    if (!draining_) pool_.submit([this](Workspace& gpu) { drain(gpu); });
    draining_ = true;
    waiting_.push_back({std::move(request), std::move(promise)});
    return future;
  }

  [[nodiscard]] const Context& context() const noexcept { return pool_.contexts().front(); }

 private:
  struct Waiting {
    Request request;
    boost::promise<Result> promise;
  };
  struct Batch {
    std::vector<Request> requests;
    std::vector<boost::promise<Result>> promises;
  };

  Batch take() {
    Batch batch;
    const std::scoped_lock lock{mutex_};
    for (; !waiting_.empty() && batch.requests.size() < options_.max_batch; waiting_.pop_front()) {
      batch.requests.push_back(std::move(waiting_.front().request));
      batch.promises.push_back(std::move(waiting_.front().promise));
    }
    draining_ = !batch.requests.empty();
    room_.notify_all();
    return batch;
  }

  void drain(Workspace& gpu) {
    for (Batch batch = take(); !batch.requests.empty(); batch = take()) {
      std::size_t done = 0;
      try {
        const auto active = gpu.activate();
        auto results = serve_(gpu, batch.requests);
        gpu.synchronize();
        if (results.size() != batch.requests.size()) throw Error{"a batch needs one result for each request"};
        for (; done < results.size(); ++done) batch.promises[done].set_value(std::move(results[done]));
      } catch (...) {
        for (; done < batch.promises.size(); ++done) {
          detail::set_exception(batch.promises[done], std::current_exception());
        }
      }
    }
  }

  BatcherOptions options_;
  Serve serve_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Waiting> waiting_;
  bool draining_ = false;
  WorkerPool pool_;  // Last, so that it drains while the rest lives.
};

}  // namespace isoctx
