#pragma once

#include <concepts>
#include <functional>
#include <isoctx/detail/scheduler.hpp>
#include <isoctx/future.hpp>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace isoctx::detail {

// The last error lives in the program's own copy of the CUDA runtime, if it has one, and only code compiled
// into the program can reach that copy.
[[gnu::weakref("cudaGetLastError")]] static int runtime_last_error();

static inline int take_runtime_error() { return runtime_last_error != nullptr ? runtime_last_error() : 0; }

/// Runs a callable, and fulfils a promise with its result.
template <std::invocable<Workspace&> F>
class PromisedTask final : public Task {
 public:
  using Result = std::remove_cvref_t<std::invoke_result_t<F&, Workspace&>>;

  explicit PromisedTask(F function) : function_{std::move(function)} {}

  [[nodiscard]] boost::promise<Result>& promise() noexcept { return promise_; }

  void run(Workspace& gpu) override {
    take_runtime_error();  // It is not this task's.
    if constexpr (std::is_void_v<Result>) {
      std::invoke(function_, gpu);
    } else {
      result_.emplace(std::invoke(function_, gpu));
    }
    // The runtime gives a failure that it shares with the driver the driver's number.
    check(static_cast<CUresult>(take_runtime_error()), "a launch or runtime call of the task");
  }

  void finish(const std::exception_ptr& error) override {
    if (error) {
      set_exception(promise_, error);
    } else if constexpr (std::is_void_v<Result>) {
      promise_.set_value();
    } else if (result_) {
      promise_.set_value(std::move(*result_));
    }
  }

 private:
  F function_;
  std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> result_;
  boost::promise<Result> promise_;
};

}  // namespace isoctx::detail
