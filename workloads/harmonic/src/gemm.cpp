#include "gemm.hpp"

#include <algorithm>
#include <isoctx/cublas.hpp>

#include "native.hpp"

namespace isoctx::detail {
namespace {

/// Pooled apart from the workspace's own handle, whose modes its user may have changed.
struct PrivateCublas : CublasHandle {};

/// The most products that are stored at once: 256 MiB, which is 16 rows of the most samples.
constexpr std::uint32_t max_sums = 1U << 24U;

}  // namespace

void mix_rows_by_gemm(Workspace& gpu, const SparseProducts& products, const Mixing& mixing,
                      const double2* matrix) {
  const auto doubles = [](std::uint32_t pairs) { return static_cast<int>(2 * pairs); };
  const int depth = doubles(products.samples);
  const int pitch = doubles(mixing.y_stride);
  const double one = 1;
  const double kept = mixing.add ? 1 : 0;

  const std::uint32_t each = std::min(mixing.end_row - mixing.first_row, max_sums / products.samples);
  auto sums = gpu.allocate<double2>(std::size_t{each} * products.samples);
  for (std::uint32_t first = mixing.first_row; first < mixing.end_row; first += each) {
    const std::size_t rows = std::min(each, mixing.end_row - first);
    sum_rows(queue_of(gpu), products, first, {sums.data(), rows * products.samples});
    check(cublasDgemm(gpu.handle<PrivateCublas>().get(), CUBLAS_OP_N, CUBLAS_OP_N, doubles(mixing.harmonics),
                      static_cast<int>(rows), depth, &one, &matrix->x, pitch, &sums.data()->x, depth, &kept,
                      &mixing.y[std::size_t{first} * mixing.y_stride].x, pitch),
          "cublasDgemm");
  }
}

}  // namespace isoctx::detail
