#pragma once

#include <concepts>
#include <functional>
#include <isoctx/buffer.hpp>
#include <isoctx/detail/replicas.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <ranges>
#include <utility>

namespace isoctx {

/// Device data that every worker reads, declared once and built only as often as the model requires: once
/// for each device, or under `isolated` once for each context. Thread-safe.
///
/// A copy keeps its context alive; one that is all that does so ends when the next is built. It may be
/// destroyed while work still reads it.
template <class T>
class ReadOnly {
 public:
  /// `build(workspace)` makes a T. Several threads may call it at once, for different contexts.
  template <std::invocable<Workspace&> F>
  explicit ReadOnly(F build)
      : replicas_{[build = std::move(build)](Workspace& gpu) -> std::shared_ptr<const void> {
          return std::make_shared<const T>(std::invoke(build, gpu));
        }} {}

  /// Keeps `host`, and uploads it where it is needed.
  template <HostRange R>
    requires std::same_as<T, Buffer<std::ranges::range_value_t<R>>>
  explicit ReadOnly(R host)
      : ReadOnly{[host = std::move(host)](Workspace& gpu) { return gpu.upload(host); }} {}

  /// The copy that `gpu` may read, complete and ready.
  [[nodiscard]] const T& on(Workspace& gpu) const { return *static_cast<const T*>(replicas_.on(gpu)); }

 private:
  mutable detail::Replicas replicas_;
};

template <HostRange R>
ReadOnly(R) -> ReadOnly<Buffer<std::ranges::range_value_t<R>>>;

template <std::invocable<Workspace&> F>
ReadOnly(F) -> ReadOnly<std::invoke_result_t<const F&, Workspace&>>;

}  // namespace isoctx
