// LU of matrices of any size, in Crout's order, a panel at a time. The products of a step are spread over the
// whole device, so a few large systems keep it as busy as many do. No rows are exchanged: they are reached
// through the permutation.

#include <algorithm>

#include "launch.cuh"
#include "product.cuh"

namespace isoctx::detail::lu {
namespace {

template <class T>
bool fits_on_chip(const Device& device, int height) {
  return panel_size(height) * sizeof(T) + sizeof(PanelHead<T>) <= device.shared_bytes_per_block;
}

template <Side Where, class T>
void update(const Queue& queue, const Group& group, const T* a, const Factors<T>& factors, int first) {
  const int tiles = ceil_div(group.order - first - (Where == Side::beside ? panel_width : 0), tile_length);
  const Grid grid{.blocks = static_cast<unsigned>(group.count * tiles), .threads = product_threads};
  launch(update_tiles<T, Where>, grid, queue, group, a, factors, first, tiles);
}

template <class T>
void factor_all(const Queue& queue, const Group& group, const Arrays<T>& arrays, const Factors<T>& factors,
                T* scratch) {
  for (int first = 0; first < group.order; first += panel_width) {
    update<Side::below>(queue, group, arrays.a, factors, first);
    const int height = group.order - first;
    const bool on_chip = fits_on_chip<T>(queue.device, height);
    const Grid grid{
        .blocks = static_cast<unsigned>(group.count),
        .threads = static_cast<unsigned>(std::min(round_up(height, warp_size), panel_max_threads)),
        .shared_bytes = sizeof(PanelHead<T>) + (on_chip ? panel_size(height) * sizeof(T) : 0)};
    launch(on_chip ? factor_panel<T, true> : factor_panel<T, false>, grid, queue, group, factors,
           arrays.status, first, scratch);
    if (height > panel_width) update<Side::beside>(queue, group, arrays.a, factors, first);
  }
}

}  // namespace

template <LuScalar T>
std::size_t Blocked<T>::scratch_size(const Device& device, int order) {
  return fits_on_chip<Scalar<T>>(device, order) ? 0 : panel_size(order);
}

template <LuScalar T>
void Blocked<T>::factor(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                        const Factors<T>& factors, T* scratch) {
  factor_all(queue, group, on_device(arrays), on_device(factors), on_device(scratch));
}

#define ISOCTX_INSTANTIATE(T) template struct Blocked<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)

}  // namespace isoctx::detail::lu
