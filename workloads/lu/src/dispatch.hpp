#pragma once

// Chooses the kernels for each group of a batch, and queues them. The caller has checked the arrays.

#include <cstddef>
#include <cstdint>
#include <isoctx/workspace.hpp>
#include <vector>

#include "plan.hpp"

namespace isoctx::detail::lu {

/// Where the factors of each group of a batch are kept, in two arrays.
template <LuScalar T>
struct Shelves {
  struct Shelf {
    std::size_t values;
    std::size_t rows;
  };

  Shelves(const Device& device, const Plan& plan);

  std::vector<Shelf> starts;
  Shelf sizes{};
};

template <LuScalar T>
struct Dispatch {
  /// How the factors of a group lie, from these addresses on.
  [[nodiscard]] static Factors<T> factors_of(const Device& device, const Group& group, T* values,
                                             std::int32_t* rows);

  /// Keeps no factors. `list` is the plan's, if the caller has it where kernels can read it.
  static void solve(Workspace& gpu, const Plan& plan, const Arrays<T>& arrays,
                    const Placement* list = nullptr);

  /// `values` and `rows` have the sizes that Shelves gives.
  static void factor(Workspace& gpu, const Plan& plan, const Arrays<T>& arrays, T* values,
                     std::int32_t* rows);
  static void substitute(Workspace& gpu, const Plan& plan, const Arrays<T>& arrays, const T* values,
                         const std::int32_t* rows);
};

}  // namespace isoctx::detail::lu
