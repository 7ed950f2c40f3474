// Solves with stored factors. A thread owns a row of a bundle of right-hand sides, so each element of the
// factors that it reads serves the whole bundle. A triangle of up to 32 rows is solved by shuffles, by as few
// lanes as it needs. A larger system has a block, whose first warp solves one triangle of the diagonal after
// another, and whose threads then take its unknowns out of the remaining rows.

#include <algorithm>
#include <bit>

#include "launch.cuh"
#include "warp.cuh"

namespace isoctx::detail::lu {
namespace {

constexpr int wide_bundle = 4;  // Right-hand sides, where there are several.
constexpr int in_flight = 8;    // Loads that a thread starts before it uses the first.
constexpr int row_share = 4;    // Lanes that read a row of row-major factors together.
constexpr int small_threads = 128;
constexpr int large_threads = 512;

enum class Sweep { forward, backward };

template <class T, int Size>
struct Bundle {
  T at[Size];

  __device__ void load(const Placement& place, const T* b, int row, int first) {
#pragma unroll
    for (int j = 0; j < Size; ++j)
      at[j] = first + j < place.right_hand_sides ? place.vectors(b)(row, first + j) : T{};
  }

  __device__ void store(const Placement& place, T* x, int row, int first) const {
#pragma unroll
    for (int j = 0; j < Size; ++j) {
      if (first + j < place.right_hand_sides) place.vectors(x)(row, first + j) = at[j];
    }
  }

  /// Solves a triangle of `size` rows, with a team of `width` lanes. `row(0, k)` is this lane's element k.
  template <Sweep Direction>
  __device__ void solve_triangle(Strided<T> row, int size, int width) {
    constexpr bool forward = Direction == Sweep::forward;
    const int lane = threadIdx.x & (width - 1);
    const T inverse = !forward && lane < size ? reciprocal(row(0, lane)) : T{};
    const auto column = [&](int step) { return forward ? step : width - 1 - step; };
    for (int first = 0; first < width - 1; first += in_flight) {
      T factor[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int k = column(first + i);
        factor[i] = (forward ? k < lane && lane < size : lane < k && k < size) ? row(0, k) : T{};
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i >= width - 1) break;
#pragma unroll
        for (int j = 0; j < Size; ++j) {
          subtract_product(at[j], factor[i],
                           broadcast(forward ? at[j] : at[j] * inverse, column(first + i), width));
        }
      }
    }
#pragma unroll
    for (int j = 0; j < Size; ++j) at[j] = forward ? at[j] : at[j] * inverse;
  }

  /// Subtracts the product of `size` elements of a row and as many unknowns, with `Share` lanes to a row.
  /// Later unknowns are zero. Each lane ends with the sum of what they all began with, less the product.
  template <int Share>
  __device__ void subtract(Strided<T> row, const Bundle* unknowns, int size) {
#pragma unroll 1
    for (int first = threadIdx.x % Share; first < size; first += in_flight * Share) {
      T factor[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i)
        factor[i] = first + i * Share < size ? row(0, first + i * Share) : T{};
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
#pragma unroll
        for (int j = 0; j < Size; ++j) subtract_product(at[j], factor[i], unknowns[first + i * Share].at[j]);
      }
    }
#pragma unroll
    for (int distance = 1; distance < Share; distance *= 2) {
#pragma unroll
      for (int j = 0; j < Size; ++j) at[j] = at[j] + broadcast(at[j], threadIdx.x ^ distance);
    }
  }
};

/// Row `row` of L and U, from column `first` on.
template <class T>
__device__ Strided<T> factor_row(const Factors<T>& factors, std::int64_t member, int row, int first) {
  const Strided<T> lu = factors.matrix(member);
  return {&lu(factors.permutation(member)[row], first), 0, lu.column_stride};
}

template <class T, int Size>
__global__ void __launch_bounds__(small_threads)
    substitute_small(const __grid_constant__ Group group, const Arrays<T> arrays, const Factors<T> factors,
                     int bundles, int width) {
  const std::int64_t team = (std::int64_t{blockIdx.x} * small_threads + threadIdx.x) >> (__ffs(width) - 1);
  const std::int64_t member = Size == 1 ? team : team / bundles;
  const int first = static_cast<int>(team - member * bundles) * Size;
  const int lane = threadIdx.x & (width - 1);
  const Placement place = group[member];

  Bundle<T, Size> y{};
  Strided<T> row{};
  if (lane < place.order) {
    y.load(place, arrays.b, factors.permutation(member)[lane], first);
    row = factor_row(factors, member, lane, 0);
  }
  y.template solve_triangle<Sweep::forward>(row, place.order, width);
  y.template solve_triangle<Sweep::backward>(row, place.order, width);
  if (lane < place.order) y.store(place, arrays.x, lane, first);
}

/// Solves the triangle on the diagonal from row `top`, and updates the rows that it bears on.
template <Sweep Direction, int Share, class T, int Size>
__device__ void sweep_past(int top, int order, const Factors<T>& factors, std::int64_t member,
                           Bundle<T, Size>* y, Bundle<T, Size>* unknowns) {
  const int size = min(order - top, warp_size);
  const int thread = threadIdx.x;
  if (thread < warp_size) {
    Bundle<T, Size> own = thread < size ? y[top + thread] : Bundle<T, Size>{};
    own.template solve_triangle<Direction>(factor_row(factors, member, top + min(thread, size - 1), top),
                                           size, warp_size);
    unknowns[thread] = own;
    if (thread < size) y[top + thread] = own;
  }
  __syncthreads();
  const int end = Direction == Sweep::forward ? order : top;
  for (int first = Direction == Sweep::forward ? top + warp_size : 0; first < end;
       first += blockDim.x / Share) {
    const int i = first + thread / Share;
    const bool keeper = i < end && thread % Share == 0;
    Bundle<T, Size> rest = keeper ? y[i] : Bundle<T, Size>{};
    rest.template subtract<Share>(factor_row(factors, member, min(i, end - 1), top), unknowns,
                                  i < end ? size : 0);
    if (keeper) y[i] = rest;
  }
  __syncthreads();
}

template <class T, int Size, int Share>
__global__ void __launch_bounds__(large_threads)
    substitute_large(const __grid_constant__ Group group, const Arrays<T> arrays, const Factors<T> factors,
                     int bundles, T* scratch) {
  __shared__ Bundle<T, Size> unknowns[warp_size];
  const int member = blockIdx.x / bundles;
  const int first = blockIdx.x % bundles * Size;
  const Placement place = group[member];
  const int order = place.order;
  if (first >= place.right_hand_sides) return;
  auto* y = reinterpret_cast<Bundle<T, Size>*>(scratch) + std::int64_t{blockIdx.x} * group.order;

  for (int i = threadIdx.x; i < order; i += blockDim.x)
    y[i].load(place, arrays.b, factors.permutation(member)[i], first);
  __syncthreads();
  int top = 0;
  for (; top < order; top += warp_size)
    sweep_past<Sweep::forward, Share>(top, order, factors, member, y, unknowns);
  while ((top -= warp_size) >= 0)
    sweep_past<Sweep::backward, Share>(top, order, factors, member, y, unknowns);
  for (int i = threadIdx.x; i < order; i += blockDim.x) y[i].store(place, arrays.x, i, first);
}

template <int Size, class T>
void substitute(const Queue& queue, const Group& group, const Arrays<T>& arrays, const Factors<T>& factors,
                T* scratch) {
  const int bundles = ceil_div(group.right_hand_sides, Size);
  const std::int64_t teams = group.count * bundles;
  if (group.order <= warp_size) {
    const auto width = static_cast<int>(std::bit_ceil(static_cast<unsigned>(group.order)));
    const Grid grid{.blocks = static_cast<unsigned>(ceil_div(teams * width, small_threads)),
                    .threads = small_threads};
    launch(substitute_small<T, Size>, grid, queue, group, arrays, factors, bundles, width);
  } else {
    const bool by_rows = factors.layout == Layout::row_major;
    const int wanted =
        by_rows && teams < queue.device.multiprocessors ? group.order * row_share : group.order;
    const int threads = std::min(round_up(wanted / 2, warp_size), large_threads);
    const Grid grid{.blocks = static_cast<unsigned>(teams), .threads = static_cast<unsigned>(threads)};
    launch(by_rows ? substitute_large<T, Size, row_share> : substitute_large<T, Size, 1>, grid, queue, group,
           arrays, factors, bundles, scratch);
  }
}

}  // namespace

template <LuScalar T>
std::size_t Substitution<T>::scratch_size(const Group& group) {
  const std::size_t columns = group.right_hand_sides == 1 ? 1 : round_up(group.right_hand_sides, wide_bundle);
  return group.order <= warp_size ? 0 : columns * group.order;
}

template <LuScalar T>
void Substitution<T>::run(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                          const Factors<T>& factors, T* scratch) {
  if (group.right_hand_sides == 0) return;
  const auto bundled =
      group.right_hand_sides == 1 ? substitute<1, Scalar<T>> : substitute<wide_bundle, Scalar<T>>;
  bundled(queue, group, on_device(arrays), on_device(factors), on_device(scratch));
}

#define ISOCTX_INSTANTIATE(T) template struct Substitution<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)

}  // namespace isoctx::detail::lu
