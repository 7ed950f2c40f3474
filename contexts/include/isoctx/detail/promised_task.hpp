#pragma once

#include <concepts>
#include <functional>
#include <isoctx/detail/runtime_errors.hpp>
#include <isoctx/detail/scheduler.hpp>
#include <isoctx/future.hpp>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace isoctx::detail {

/// Runs a callable, and fulfils a promise with its result.
template <std::invocable<Workspace&> F>
class PromisedTask final : public Task {
 public:
  using Result = std::remove_cvref_t<std::invoke_result_t<F&, Workspace&>>;

  explicit PromisedTask(F function) : function_{std::move(function)} {}

  [[nodiscard]] boost::promise<Result>& promise() noexcept { return promise_; }

  void run(Workspace& gpu) override {
    RuntimeErrors errors;
    if constexpr (std::is_void_v<Result>) {
      std::invoke(function_, gpu);
    } else {
      result_.emplace(std::invoke(function_, gpu));
    }
    errors.check();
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
