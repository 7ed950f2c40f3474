// LU of matrices of any size, a panel at a time. No rows are exchanged: they are reached through the
// permutation. Many systems go in Crout's order, which writes each tile once. A few would leave most of the
// device idle that way, so they are eager: each panel updates all that remains. Both give the same bits.

#include <algorithm>

#include "launch.cuh"
#include "product.cuh"

namespace isoctx::detail::lu {
namespace {

/// Up to this many tiles below a panel for each multiprocessor, updates are eager.
constexpr int most_eager_tiles = 2;

template <class T>
bool fits_on_chip(const Device& device, int height) {
  return height <= 2 * panel_max_threads &&
         panel_size(height, true) * sizeof(T) + sizeof(PanelHead<T>) <= device.shared_bytes_per_block;
}

template <class T>
struct Factorization {
  const Queue& queue;
  const Group& group;
  Arrays<T> arrays;
  Factors<T> factors;
  T* scratch;

  void run() const {
    const bool eager =
        group.count * ceil_div(group.order, tile_length) <= most_eager_tiles * queue.device.multiprocessors;
    for (int first = 0; first < group.order; first += panel_width) {
      const int height = group.order - first;
      update<Side::below>({.first = first,
                           .applied = eager ? std::max(first - panel_width, 0) : 0,
                           .fresh = !eager || first == 0,
                           .tiles = ceil_div(height, tile_length)},
                          eager ? ceil_div(height, panel_width) : 1);
      factor(first);
      if (height <= panel_width) break;
      update<Side::beside>({.first = first,
                            .applied = eager ? first : 0,
                            .fresh = !eager,
                            .tiles = ceil_div(height - panel_width, tile_length)},
                           1);
    }
  }

  template <Side Where>
  void update(const Update& work, int panels) const {
    const Grid grid{
        .blocks = {static_cast<unsigned>(group.count * work.tiles), static_cast<unsigned>(panels)},
        .threads = product_threads};
    launch(update_tiles<T, Where>, grid, queue, group, arrays.a, factors, work);
  }

  void factor(int first) const {
    const int height = group.order - first;
    const bool on_chip = fits_on_chip<T>(queue.device, height);
    const Grid grid{
        .blocks = static_cast<unsigned>(group.count),
        .threads =
            static_cast<unsigned>(std::min(ceil_div(height, 2 * warp_size), panel_max_warps) * warp_size),
        .shared_bytes = sizeof(PanelHead<T>) + (on_chip ? panel_size(height, true) * sizeof(T) : 0)};
    const auto kernel = on_chip                           ? factor_panel<T, Stature::on_chip>
                        : height <= 2 * panel_max_threads ? factor_panel<T, Stature::in_scratch>
                                                          : factor_panel<T, Stature::towering>;
    launch(kernel, grid, queue, group, factors, arrays.status, first, scratch);
  }
};

}  // namespace

template <LuScalar T>
std::size_t Blocked<T>::scratch_size(const Device& device, int order) {
  return fits_on_chip<Scalar<T>>(device, order) ? 0 : panel_size(order, false);
}

template <LuScalar T>
void Blocked<T>::factor(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                        const Factors<T>& factors, T* scratch) {
  Factorization<Scalar<T>>{queue, group, on_device(arrays), on_device(factors), on_device(scratch)}.run();
}

#define ISOCTX_INSTANTIATE(T) template struct Blocked<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)

}  // namespace isoctx::detail::lu
