// Which tiling of strip.cuh serves which systems.

#include <algorithm>
#include <array>
#include <utility>

#include "launch.cuh"
#include "strip.cuh"

namespace isoctx::detail::lu {
namespace {

/// In rising order. Few lanes share each instruction among many systems, but need many registers.
template <class T>
constexpr auto tilings() {
  // clang-format off
  if constexpr (std::is_same_v<T, float>) {
    return std::to_array<Tiling>({
        // order, lanes, columns, registers, run
        {  4,  2,  5,  64},
        {  8,  4,  9,  64},
        { 16,  8, 17,  80, 2},
        { 24,  8, 25, 128},
        { 32, 16, 33,  96},
        { 64, 32, 24,  96},
        { 96, 32, 20, 128},
        {128, 32, 20, 128}});
  } else if constexpr (std::is_same_v<T, double>) {
    return std::to_array<Tiling>({
        {  4,  2,  5,  64},
        {  8,  4,  9,  72},
        { 16,  8, 17,  96, 2},
        { 24,  8, 25, 168},
        { 32, 16, 33, 168},
        { 48, 16, 14, 128},
        { 64, 32, 24, 168},
        { 96, 32, 14, 128},
        {128, 32, 12, 128}});
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return std::to_array<Tiling>({
        {  4,  2,  5,  64},
        {  8,  4,  9,  80},
        { 16,  8, 17, 128},
        { 32, 32, 33, 128},
        { 64, 32, 18, 128},
        {128, 32, 12, 168}});
  } else {
    return std::to_array<Tiling>({
        {  4,  4,  5,  64},
        {  8,  8,  9,  80},
        { 16, 16, 17, 128},
        { 32, 32, 33, 168},
        { 64, 32, 10, 128},
        { 96, 32, 10, 168}});
  }
  // clang-format on
}

template <class T, std::size_t Index>
struct Choice {
  static constexpr Tiling tiling = tilings<T>()[Index];
  static constexpr std::size_t shared_bytes = sizeof(Commons<Scalar<T>, tiling>);
};

/// Calls `visit(choice)` for each in turn, until that returns false.
template <class T, class Visit>
void each_choice(const Visit& visit) {
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (visit(Choice<T, Index>{}) && ...);
  }(std::make_index_sequence<tilings<T>().size()>{});
}

template <class T, class Chosen>
void run_as(const Queue& queue, const Group& group, const Arrays<T>& arrays, const Factors<T>& factors) {
  constexpr Tiling tile = Chosen::tiling;
  const bool solving = factors.values == nullptr;
  const Grid grid{
      .blocks = {static_cast<unsigned>(ceil_div(group.count, tile.teams())),
                 static_cast<unsigned>(solving && group.order > 0 ? std::max(group.right_hand_sides, 1) : 1)},
      .threads = static_cast<unsigned>(tile.warps(group.order) * warp_size),
      .shared_bytes = Chosen::shared_bytes};
  launch(solving ? eliminate_in_strips<Scalar<T>, Chosen, Goal::solution>
                 : eliminate_in_strips<Scalar<T>, Chosen, Goal::factors>,
         grid, queue, group, on_device(arrays), on_device(factors), queue.device.multiprocessors);
}

}  // namespace

template <LuScalar T>
int Strips<T>::max_order(const Device& device) {
  int order = 0;
  each_choice<T>([&]<class Next>(Next) {
    if (Next::shared_bytes > device.shared_bytes_per_block) return false;
    order = Next::tiling.order;
    return true;
  });
  return order;
}

template <LuScalar T>
void Strips<T>::run(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                    const Factors<T>& factors) {
  each_choice<T>([&]<class Next>(Next) {
    if (group.order > Next::tiling.order) return true;
    run_as<T, Next>(queue, group, arrays, factors);
    return false;
  });
}

#define ISOCTX_INSTANTIATE(T) template struct Strips<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)

}  // namespace isoctx::detail::lu
