#pragma once

#include <cstddef>
#include <isoctx/lu_batch.hpp>
#include <string_view>
#include <vector>

#include "kernels.hpp"

namespace isoctx::detail::lu {

/// A matrix as memory sees it: rows if it is row-major, and columns if not.
struct Lines {
  std::size_t count;
  std::size_t length;
  std::size_t pitch;

  [[nodiscard]] std::size_t elements() const { return count * length; }
  /// From the first element to the last.
  [[nodiscard]] std::size_t extent() const { return elements() == 0 ? 0 : (count - 1) * pitch + length; }
};

/// Each throws InvalidArgument for a size or leading dimension that is out of range.
[[nodiscard]] Lines lines_of_a(const LuShape& shape);
[[nodiscard]] Lines lines_of_b(const LuShape& shape);

/// What an LuBatch is made of.
struct Plan {
  /// Where a system is among the groups.
  struct Member {
    std::size_t group;
    std::int64_t number;
  };

  [[nodiscard]] Member find(std::size_t system) const;

  std::vector<Group> groups;           ///< Their `list` is left for each call to set.
  std::vector<Placement> list;         ///< Sorted by group. Empty if the batch has one shape.
  std::vector<std::int64_t> position;  ///< Of each system in the list.
  std::size_t size = 0;
  std::size_t a_size = 0;
  std::size_t b_size = 0;
  std::size_t b_elements = 0;  ///< Fewer than b_size if there are gaps.
};

}  // namespace isoctx::detail::lu
