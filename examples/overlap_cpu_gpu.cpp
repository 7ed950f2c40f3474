// In every iteration the GPU multiplies two matrices while the CPU does other work. The worker, its context
// and its cuBLAS handle are made once, whichever thread happens to ask for the product.

#include <cmath>
#include <cstdio>
#include <isoctx/cublas.hpp>
#include <isoctx/isoctx.hpp>
#include <numeric>
#include <vector>

namespace {

constexpr int n = 512;
using Matrix = std::vector<double>;  // Column-major.

Matrix multiply(isoctx::Workspace& gpu, const Matrix& a, const Matrix& b) {
  const auto left = gpu.upload(a);
  const auto right = gpu.upload(b);
  auto product = gpu.allocate<double>(a.size());
  const double one = 1;
  const double zero = 0;
  isoctx::check(cublasDgemm(isoctx::cublas(gpu), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, left.data(), n,
                            right.data(), n, &zero, product.data(), n));
  return gpu.download(product);
}

/// The CPU's share: the sum of all entries of a b, without forming the product.
double checksum(const Matrix& a, const Matrix& b) {
  double sum = 0;
  for (std::size_t k = 0; k < n; ++k) {
    double column_of_a = 0;
    double row_of_b = 0;
    for (std::size_t i = 0; i < n; ++i) {
      column_of_a += a[k * n + i];
      row_of_b += b[i * n + k];
    }
    sum += column_of_a * row_of_b;
  }
  return sum;
}

}  // namespace

int main() try {
  isoctx::WorkerPool pool{{.threads = 1, .settings = {.launches = isoctx::Launches::isoctx_only}}};
  Matrix a(std::size_t{n} * n);
  Matrix b(a.size());
  for (int iteration = 1; iteration <= 10; ++iteration) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      a[i] = static_cast<double>(i % 7) + iteration;
      b[i] = static_cast<double>(i % 5);
    }
    auto on_gpu = pool.submit([&](isoctx::Workspace& gpu) { return multiply(gpu, a, b); });
    const double expected = checksum(a, b);
    const Matrix product = on_gpu.get();
    if (!(std::abs(std::reduce(product.begin(), product.end()) - expected) <= 1e-12 * expected)) return 1;
  }
  std::puts("10 products agree with their checksums");
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  return 77;
}
