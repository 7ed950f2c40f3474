#include <isoctx/batch_solver.hpp>
#include <isoctx/lu.hpp>
#include <vector>

#include "problems/lu.hpp"
#include "support/gpu_test.hpp"
#include "support/neighbours.hpp"

namespace isoctx {
namespace {

/// Repeats every kind of LU call while another thread is busy.
class LuBesideAnotherThread : public test::ModelTest {
 protected:
  void solve_every_way(BatchSolver<double>& solver) {
    std::vector<double> x(problem_.b.size());
    const auto expect_solved = [&] {
      EXPECT_TRUE(problem_.solved_by(x));
      x.assign(x.size(), 0);
    };
    std::ignore = lu_solve(gpu(), problem_.batch, problem_.a, problem_.b, x);
    expect_solved();
    LuFactors{gpu(), problem_.batch, problem_.a}.solve(gpu(), problem_.b, x);
    expect_solved();
    for (std::size_t i = 0; i < problem_.batch.size(); ++i) {
      check(solver.solve(problem_.batch[i].shape, problem_.matrix(i), problem_.right_hand_side(i),
                         problem_.part(x, i)));
    }
    expect_solved();
  }

 private:
  problems::LuProblem<double> problem_{LuBatch{std::vector<LuShape>{{6, 1}, {50, 3}, {150, 1}}}, 1};
};

TEST_P(LuBesideAnotherThread, WarmCallsDoNotWaitForItsKernel) {
  BatchSolver<double> solver{{.model = model(), .settings = settings()}};
  test::expect_no_wait_for(make_context(), [&] { solve_every_way(solver); });
}

TEST_P(LuBesideAnotherThread, WarmCallsLeaveItsGraphCaptureValid) {
  BatchSolver<double> solver{{.model = model(), .settings = settings()}};
  test::expect_capture_survives([&] { solve_every_way(solver); });
}

TEST_P(LuBesideAnotherThread, WarmCallsAllocateNoNewMemory) {
  BatchSolver<double> solver{{.model = model(), .settings = settings()}};
  test::expect_no_allocation(gpu(), [&] { solve_every_way(solver); });
}

ISOCTX_FOR_EACH_MODEL(LuBesideAnotherThread);

}  // namespace
}  // namespace isoctx
