#include "gemm.hpp"

#include <isoctx/cublas.hpp>

#include "native.hpp"

namespace isoctx::detail {
namespace {

/// Pooled apart from the workspace's own handle, whose modes its user may have changed.
struct PrivateCublas : CublasHandle {};

}  // namespace

void mix_rows_by_gemm(Workspace& gpu, const SparseProducts& products, const Mixing& mixing,
                      const double2* matrix) {
  const std::size_t rows = mixing.end_row - mixing.first_row;
  auto sums = gpu.allocate<double2>(rows * products.samples);
  sum_rows(queue_of(gpu), products, mixing.first_row, {sums.data(), sums.size()});

  const auto doubles = [](std::uint32_t pairs) { return static_cast<int>(2 * pairs); };
  const int depth = doubles(products.samples);
  const int pitch = doubles(mixing.y_stride);
  const double one = 1;
  const double kept = mixing.add ? 1 : 0;
  check(cublasDgemm(gpu.handle<PrivateCublas>().get(), CUBLAS_OP_N, CUBLAS_OP_N, doubles(mixing.harmonics),
                    static_cast<int>(rows), depth, &one, &matrix->x, pitch, &sums.data()->x, depth, &kept,
                    &mixing.y[std::size_t{mixing.first_row} * mixing.y_stride].x, pitch),
        "cublasDgemm");
}

}  // namespace isoctx::detail
