#include "arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/error.hpp>
#include <utility>

namespace isoctx::detail {

std::size_t element_count(std::initializer_list<std::size_t> extents) {
  std::size_t count = 1;
  for (const std::size_t extent : extents) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      throw InvalidArgument{"the sizes are too large: their product overflows"};
    }
  }
  return count;
}

void require_at_most(std::size_t value, std::size_t limit, std::string_view what) {
  if (value > limit) throw InvalidArgument{fmt::format("{} is {}, and the limit is {}", what, value, limit)};
}

void require_at_least(std::size_t size, std::size_t needed, std::string_view what) {
  if (size < needed)
    throw InvalidArgument{fmt::format("{} has {} elements, but needs {}", what, size, needed)};
}

void require_size(std::size_t size, std::size_t expected, std::string_view what) {
  if (size != expected) {
    throw InvalidArgument{fmt::format("{} has {} elements, but should have {}", what, size, expected)};
  }
}

void require_aligned(const void* address, std::size_t alignment, std::string_view what) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0) {
    throw InvalidArgument{fmt::format("{} is not aligned to {} bytes", what, alignment)};
  }
}

void require_apart(DeviceSpan<const std::byte> input, DeviceSpan<const std::byte> output) {
  const auto starts_before_end = [](auto a, auto b) { return std::less{}(a.data(), b.data() + b.size()); };
  if (starts_before_end(input, output) && starts_before_end(output, input)) {
    throw InvalidArgument{"the output overlaps an input"};
  }
}

template <class Offset>
void require_offsets(std::span<const Offset> offsets, std::size_t entries, std::string_view what) {
  require_host_memory(as_bytes(offsets));
  if (offsets.empty() || offsets.front() != 0) throw InvalidArgument{fmt::format("{} must start at 0", what)};
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    throw InvalidArgument{fmt::format("{} falls at position {}", what, fall - offsets.begin())};
  }
  if (std::cmp_not_equal(offsets.back(), entries)) {
    throw InvalidArgument{
        fmt::format("{} ends at {}, but there are {} entries", what, offsets.back(), entries)};
  }
}

template void require_offsets(std::span<const SparseIndex>, std::size_t, std::string_view);
template void require_offsets(std::span<const std::size_t>, std::size_t, std::string_view);

}  // namespace isoctx::detail
