#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <isoctx/future.hpp>
#include <memory>
#include <thread>
#include <utility>

namespace isoctx::detail {

/// A promise whose future can do something better than sleep.
template <class T>
class EagerPromise {
 public:
  [[nodiscard]] Future<T> get_future() { return promise_.get_future(); }

  /// A thread that is about to wait for the future calls `action` first.
  template <class Action>
  void before_waiting(Action action) {
    struct Callback {
      using result_type [[maybe_unused]] = void;  // For boost::bind.
      void operator()(boost::promise<T>& /*own*/) const { action(); }
      Action action;
    };
    promise_.set_wait_callback(Callback{std::move(action)});
  }

  /// For a result that is due soon. A thread that sleeps is often woken on its waker's core, and a team of
  /// threads then takes twice as long until the system has spread it out again.
  void spin_before_waiting() {
    using Clock = std::chrono::steady_clock;
    settled_ = std::make_shared<std::atomic<bool>>();
    before_waiting([settled = settled_, deadline = Clock::now() + patience] {
      while (!*settled && Clock::now() < deadline) std::this_thread::yield();
    });
  }

  void keep(T&& value) {
    promise_.set_value(std::move(value));
    settle();
  }

  void fail(const std::exception_ptr& error) {
    set_exception(promise_, error);
    settle();
  }

 private:
  static constexpr std::chrono::milliseconds patience{10};

  void settle() {
    if (settled_) settled_->store(true, std::memory_order_release);
  }

  boost::promise<T> promise_;
  std::shared_ptr<std::atomic<bool>> settled_;
};

}  // namespace isoctx::detail
