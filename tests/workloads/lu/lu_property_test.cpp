#include <rapidcheck.h>

#include <cmath>
#include <complex>
#include <cstdlib>
#include <isoctx/lu.hpp>
#include <vector>

#include "problems/lu.hpp"
#include "support/gpu_test.hpp"

namespace isoctx {
namespace {

using LuProperty = test::GpuTest;

/// A few systems of any shapes, with gaps. For use inside a property.
LuBatch draw_batch() {
  const auto below = [](std::size_t end) { return *rc::gen::inRange<std::size_t>(0, end); };
  std::vector<LuShape> shapes(1 + below(6));
  for (LuShape& shape : shapes) {
    shape.order = below(below(2) == 0 ? 40 : 200);
    shape.right_hand_sides = below(10);
    shape.layout = *rc::gen::element(Layout::row_major, Layout::column_major);
    shape.lda = shape.order + below(4);
    shape.ldb = (shape.layout == Layout::row_major ? shape.right_hand_sides : shape.order) + below(4);
  }
  return LuBatch{shapes};
}

/// Checks `property(problem)` on drawn problems. RC_PARAMS can set another seed.
template <class T>
void holds_for_all(const auto& property) {
  setenv("RC_PARAMS", "seed=1 max_success=40", 0);
  EXPECT_TRUE(rc::check([&] {
    const LuBatch batch = draw_batch();
    property(problems::LuProblem<T>{batch, *rc::gen::inRange<std::size_t>(0, 1'000'000)});
  }));
}

TEST_F(LuProperty, ResidualsAreWithinRoundingWithAndWithoutKeptFactors) {
  const auto property = [this](const auto& problem) {
    auto x = problem.b;
    for (const LuStatus status : lu_solve(gpu(), problem.batch, problem.a, x, x)) RC_ASSERT(status.ok());
    RC_ASSERT(problem.solved_by(x));
    x = problem.b;
    LuFactors{gpu(), problem.batch, problem.a}.solve(gpu(), x, x);
    RC_ASSERT(problem.solved_by(x));
  };
  holds_for_all<double>(property);
  holds_for_all<std::complex<float>>(property);
}

TEST_F(LuProperty, ScalingBothSidesByAPowerOfTwoChangesNoBit) {
  holds_for_all<double>([this](problems::LuProblem<double> problem) {
    const auto solutions = [&] {
      std::vector<double> x(problem.b.size());
      std::ignore = lu_solve(gpu(), problem.batch, problem.a, problem.b, x);
      return x;
    };
    const auto before = solutions();
    const double scale = std::ldexp(1.0, *rc::gen::inRange(-300, 300));
    for (double& value : problem.a) value *= scale;
    for (double& value : problem.b) value *= scale;
    RC_ASSERT_FALSE(solutions() != before);
  });
}

}  // namespace
}  // namespace isoctx
