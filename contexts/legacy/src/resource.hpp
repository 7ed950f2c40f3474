#pragma once

#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/domain.hpp>
#include <map>
#include <string_view>

namespace isoctx::hooks {

enum class Kind : std::uint8_t {
  device_memory,
  pinned_memory,
  global,
  registration,
  module,
  function,
  array,
  stream,
  event,
  graph,
  executable_graph
};

/// Something that the program has had from the driver. Handles and memory are in one address space.
struct Resource {
  /// The flags of memory that must not be handed out again in place of a new allocation.
  static constexpr unsigned unique = ~0U;

  Kind kind;
  void* handle;
  std::size_t bytes = 0;  ///< Zero for all but memory.
  unsigned flags = unique;
  bool pooled = false;        ///< Stream-ordered memory, which outlives its CUcontext.
  CUmodule module = nullptr;  ///< That of a function.

  [[nodiscard]] bool is_memory() const noexcept { return kind <= Kind::global; }
  [[nodiscard]] std::string_view noun() const;
  [[nodiscard]] detail::Remains remains() const;

  /// Ends a resource on which no work is queued. `domain` is current and has its CUcontext. What would wait
  /// for the domain's neighbours is put off. A domain without any is ending, and takes the resource with it.
  void release(Domain& domain) const;
};

/// The entry of `resources` whose handle or memory is at `address`, or the end.
template <class Map>
[[nodiscard]] auto find_at(Map& resources, const void* address) {
  auto entry = resources.upper_bound(address);
  if (entry == resources.begin()) return resources.end();
  const Resource& resource = (--entry)->second;
  const auto* end = static_cast<const std::byte*>(resource.handle) + std::max<std::size_t>(resource.bytes, 1);
  return std::less<const void*>{}(address, end) ? entry : resources.end();
}

}  // namespace isoctx::hooks
