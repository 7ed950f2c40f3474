// Each OpenMP thread forms dense linear systems, and one BatchSolver solves them on the GPU in batches.
// There is no pointer array to build and no barrier to meet at.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <isoctx/batch_solver.hpp>
#include <random>
#include <vector>

int main() try {
  constexpr int count = 1000;
  constexpr std::size_t n = 24;

  std::vector x(count, std::vector<double>(n));  // Outlives the solver, which writes to it.
  std::vector<isoctx::Future<isoctx::LuStatus>> done(count);
  isoctx::BatchSolver<double> solver{{.settings = {.launches = isoctx::Launches::isoctx_only}}};

#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < count; ++i) {
    // A random row-major matrix, and the right-hand side that makes every unknown 1.
    std::mt19937 random(i);
    std::vector<double> a(n * n);
    std::vector<double> b(n);
    for (std::size_t k = 0; k < a.size(); ++k) {
      a[k] = std::normal_distribution{}(random);
      b[k / n] += a[k];
    }
    done[i] = solver.submit(a, b, x[i]);  // Copies a and b. solver.solve would wait for the result.
  }

  int right = 0;
  for (int i = 0; i < count; ++i) {
    isoctx::check(done[i].get());  // Throws, naming the pivot, if this system was singular.
    right += std::ranges::all_of(x[i], [](double unknown) { return std::abs(unknown - 1) < 1e-8; });
  }
  std::printf("%d of %d systems of order %zu are right\n", right, count, n);
  return right == count ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::printf("skipped: %s\n", error.what());
  return 77;
}
