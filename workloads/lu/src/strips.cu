// Which tiling of strip.cuh serves which systems.

#include <algorithm>
#include <array>

#include "launch.cuh"
#include "strip.cuh"

namespace isoctx::detail::lu {
namespace {

/// In rising order. Few lanes share each shuffle among many systems, but need many registers.
template <class T>
constexpr auto tilings() {
  if constexpr (std::is_same_v<T, float>) {
    return std::to_array<Tiling>({{4, 2, 4, 8},
                                  {8, 4, 8, 8},
                                  {16, 8, 16, 6},
                                  {24, 8, 24, 4},
                                  {32, 16, 32, 4},
                                  {64, 32, 16, 6, 4},
                                  {96, 32, 16, 4, 4},
                                  {128, 32, 16, 2, 4}});
  } else if constexpr (std::is_same_v<T, double>) {
    return std::to_array<Tiling>({{4, 2, 4, 8},
                                  {8, 4, 8, 6},
                                  {12, 4, 12, 4},
                                  {16, 8, 16, 4},
                                  {24, 8, 24, 2},
                                  {32, 16, 32, 3},
                                  {64, 32, 16, 4, 4},
                                  {96, 32, 16, 2, 4},
                                  {128, 32, 8, 1}});
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return std::to_array<Tiling>(
        {{4, 2, 4, 8}, {8, 4, 8, 6}, {16, 8, 16, 4}, {32, 16, 8, 6}, {64, 32, 8, 3}, {128, 32, 8, 1}});
  } else {
    return std::to_array<Tiling>(
        {{4, 4, 4, 8}, {8, 8, 8, 6}, {16, 16, 16, 4}, {32, 32, 8, 6}, {64, 32, 8, 2}, {96, 32, 8, 1}});
  }
}

template <class T, std::size_t Index>
struct Choice {
  static constexpr Tiling tiling = tilings<T>()[Index];
};

template <class T, std::size_t Index = 0>
void run_first_that_fits(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                         const Factors<T>& factors) {
  constexpr Tiling tile = Choice<T, Index>::tiling;
  if constexpr (tile.order < Strips<T>::max_order) {
    if (group.order > tile.order) return run_first_that_fits<T, Index + 1>(queue, group, arrays, factors);
  }
  const Grid grid{.blocks = static_cast<unsigned>(ceil_div(group.count, tile.teams())),
                  .threads = static_cast<unsigned>(tile.warps(group.order) * warp_size)};
  launch(solve_in_strips<Scalar<T>, Choice<T, Index>>, grid, queue, group, on_device(arrays),
         on_device(factors));
}

}  // namespace

template <LuScalar T>
void Strips<T>::run(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                    const Factors<T>& factors) {
  run_first_that_fits(queue, group, arrays, factors);
}

#define ISOCTX_INSTANTIATE(T) template struct Strips<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)

}  // namespace isoctx::detail::lu
