#include <isoctx/context.hpp>
#include <isoctx/lu.hpp>
#include <vector>

int main() try {
  const std::vector<double> a{0, 2, 4, 0, 1, 1, 0, 1};
  const std::vector<double> b{4, 4, 7, 4};
  std::vector<double> x(4);
  isoctx::Workspace gpu{isoctx::Context{}};
  for (const auto status : isoctx::lu_solve(gpu, {{.order = 2}, 2}, a, b, x)) isoctx::check(status);
  return x == std::vector<double>{1, 2, 3, 4} ? 0 : 1;
} catch (const isoctx::Unavailable&) {
  return 77;
}
