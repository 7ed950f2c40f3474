// A group of 2 to 32 lanes owns a row, and so reads its entries side by side. The group is sized on the
// device, from the mean length of a row, so that the host needs neither the number of entries nor scratch
// memory. The first kernel writes each element of C once. The second, for transposed entries, adds to C
// atomically.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "product.hpp"

namespace isoctx::old_source {
namespace {

constexpr int block_threads = 256;
constexpr int warp = 32;
constexpr int max_blocks_of_rows = 8192;
constexpr int max_blocks_of_columns = 65535;

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;

  __device__ Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  __device__ Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  __device__ bool operator==(Complex z) const { return re == z.re && im == z.im; }
};

template <class T>
__device__ T conjugate(T x) {
  return x;
}
template <class T>
__device__ Complex<T> conjugate(Complex<T> z) {
  return {z.re, -z.im};
}

template <class T>
__device__ T from_lane_above(T x, int distance) {
  return __shfl_down_sync(~0U, x, distance);
}
template <class T>
__device__ Complex<T> from_lane_above(Complex<T> z, int distance) {
  return {from_lane_above(z.re, distance), from_lane_above(z.im, distance)};
}

template <class T>
__device__ void add_atomically(T& sum, T x) {
  atomicAdd(&sum, x);
}
template <class T>
__device__ void add_atomically(Complex<T>& sum, Complex<T> z) {
  atomicAdd(&sum.re, z.re);
  atomicAdd(&sum.im, z.im);
}

template <class T>
struct Scalars {
  T alpha, beta;

  __device__ Scalars resolved(const Product& p) const {
    return p.scalars_on_device ? Scalars{*static_cast<const T*>(p.alpha), *static_cast<const T*>(p.beta)}
                               : *this;
  }
};

/// One lane's share of a row of A, and the columns of B and C that it works on.
template <class T>
struct Share {
  std::int64_t row;
  int lane;
  int lanes;
  const T* b;
  T* c;

  template <class Visit>
  __device__ void for_each_entry(const Product& p, Band band, Visit visit) const {
    if (band.empty() || row >= p.rows) return;
    const std::int64_t end = p.starts[row + 1] - p.base;
    for (auto entry = std::int64_t{p.starts[row]} - p.base + lane; entry < end; entry += lanes) {
      const int column = p.columns[entry] - p.base;
      if (column - row < band.lowest || column - row > band.highest) continue;
      const T value = static_cast<const T*>(p.values)[entry];
      visit(column, band.conjugate ? conjugate(value) : value);
    }
  }
};

/// The lanes of a warp make the same number of visits, so some get a row past the last.
template <class T, class Visit>
__device__ void for_each_share(const Product& p, Band band, int rows, Visit visit) {
  const int mean = band.empty() || p.rows == 0 ? 0 : (p.starts[p.rows] - p.starts[0]) / p.rows;
  int lanes = 2;
  while (lanes < min(mean, warp)) lanes *= 2;
  const int thread = blockIdx.x * block_threads + threadIdx.x;
  const int groups = gridDim.x * block_threads / lanes;
  for (std::int64_t column = blockIdx.y; column < p.c_columns; column += gridDim.y) {
    for (std::int64_t first = thread / warp * (warp / lanes); first < rows; first += groups) {
      visit(Share<T>{first + thread % warp / lanes, thread % lanes, lanes,
                     static_cast<const T*>(p.b) + column * p.ldb, static_cast<T*>(p.c) + column * p.ldc});
    }
  }
}

template <class T>
__global__ void write_direct(Product p, Scalars<T> given) {
  const Scalars<T> scalars = given.resolved(p);
  for_each_share<T>(p, p.direct, p.c_rows, [&](const Share<T>& my) {
    T sum{};
    my.for_each_entry(p, p.direct, [&](int column, T value) { sum = sum + value * my.b[column]; });
    for (int distance = my.lanes / 2; distance > 0; distance /= 2) sum = sum + from_lane_above(sum, distance);
    if (my.lane != 0 || my.row >= p.c_rows) return;
    if (p.identity) sum = sum + my.b[my.row];
    // With a beta of zero, C may hold anything.
    my.c[my.row] = scalars.alpha * sum + (scalars.beta == T{} ? T{} : scalars.beta * my.c[my.row]);
  });
}

template <class T>
__global__ void add_mirrored(Product p, Scalars<T> given) {
  const T alpha = given.resolved(p).alpha;
  for_each_share<T>(p, p.mirrored, p.rows, [&](const Share<T>& my) {
    my.for_each_entry(p, p.mirrored, [&](int column, T value) {
      add_atomically(my.c[column], alpha * value * my.b[my.row]);
    });
  });
}

template <class T>
cudaError_t multiply_as(Product p, cudaStream_t stream) {
  Scalars<T> scalars{};
  if (!p.scalars_on_device) {
    std::memcpy(&scalars.alpha, p.alpha, sizeof(T));
    std::memcpy(&scalars.beta, p.beta, sizeof(T));
  }
  void* arguments[] = {&p, &scalars};
  const auto launch = [&](auto* kernel, int rows) {
    const dim3 grid(std::min(rows / (block_threads / warp) + 1, max_blocks_of_rows),
                    std::min(p.c_columns, max_blocks_of_columns));
    return cudaLaunchKernel(kernel, grid, block_threads, arguments, 0, stream);
  };
  const cudaError_t status = launch(write_direct<T>, p.c_rows);
  return status != cudaSuccess || p.mirrored.empty() ? status : launch(add_mirrored<T>, p.rows);
}

}  // namespace

cudaError_t multiply(cudaDataType type, const Product& product, cudaStream_t stream) {
  switch (type) {
    case CUDA_R_32F:
      return multiply_as<float>(product, stream);
    case CUDA_R_64F:
      return multiply_as<double>(product, stream);
    case CUDA_C_32F:
      return multiply_as<Complex<float>>(product, stream);
    default:
      return multiply_as<Complex<double>>(product, stream);
  }
}

}  // namespace isoctx::old_source
