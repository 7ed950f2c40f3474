#pragma once

// What the workloads ask of their arguments. Each check throws InvalidArgument.

#include <cstddef>
#include <initializer_list>
#include <isoctx/sparse.hpp>
#include <isoctx/workspace.hpp>
#include <limits>
#include <span>
#include <string_view>

namespace isoctx::detail {

inline constexpr std::size_t max_sparse_index = std::numeric_limits<SparseIndex>::max();

/// The number of elements of an array with these extents, unless that overflows.
[[nodiscard]] std::size_t element_count(std::initializer_list<std::size_t> extents);

void require_at_most(std::size_t value, std::size_t limit, std::string_view what);
void require_at_least(std::size_t size, std::size_t needed, std::string_view what);
void require_size(std::size_t size, std::size_t expected, std::string_view what);
void require_aligned(const void* address, std::size_t alignment, std::string_view what);
void require_apart(DeviceSpan<const std::byte> input, DeviceSpan<const std::byte> output);

/// Requires an array of `expected` elements that kernels of `gpu` can read, each element in one access.
template <class T>
void require_array(const Workspace& gpu, DeviceSpan<T> array, std::size_t expected, std::string_view what) {
  require_size(array.size(), expected, what);
  gpu.require(array, what);
  require_aligned(array.data(), sizeof(T), what);
}

/// Requires offsets in host memory that rise from 0 to `entries`.
template <class Offset>
void require_offsets(std::span<const Offset> offsets, std::size_t entries, std::string_view what);

}  // namespace isoctx::detail
