#include <algorithm>
#include <complex>
#include <isoctx/batch_solver.hpp>
#include <isoctx/worker_pool.hpp>
#include <limits>
#include <thread>
#include <vector>

#include "problems/lu.hpp"
#include "support/gpu_test.hpp"
#include "support/process.hpp"
#include "support/threads.hpp"

namespace isoctx {
namespace {

using problems::LuProblem;
using test::throws;
using ::testing::Each;

/// A problem, with room for what a solver makes of it.
template <class T = double>
struct Job {
  explicit Job(const LuBatch& batch) : problem{batch, 1}, x(problem.b.size()), status(batch.size(), unset) {}

  Future<LuStatus> submit(BatchSolver<T>& solver, std::size_t i) {
    return solver.submit(problem.batch[i].shape, problem.matrix(i), problem.right_hand_side(i),
                         problem.part(x, i));
  }

  void solve(BatchSolver<T>& solver, std::size_t i) {
    status[i] = solver.solve(problem.batch[i].shape, problem.matrix(i), problem.right_hand_side(i),
                             problem.part(x, i));
  }

  /// Deals the systems to threads, of which every other waits for each system and the rest collect later.
  void solve_from_threads(BatchSolver<T>& solver, std::size_t count) {
    std::vector<Future<LuStatus>> futures(status.size());
    const auto work = [&](std::size_t thread) {
      for (std::size_t i = thread; i < status.size(); i += count) {
        thread % 2 == 0 ? solve(solver, i) : void(futures[i] = submit(solver, i));
      }
    };
    std::vector<std::jthread> threads;
    while (threads.size() < count) threads.emplace_back(work, threads.size());
    threads.clear();
    for (std::size_t i = 0; i < status.size(); ++i) {
      if (futures[i].valid()) status[i] = futures[i].get();
    }
  }

  void expect_solved() const {
    EXPECT_THAT(status, Each(LuStatus{}));
    EXPECT_TRUE(problem.solved_by(x));
  }

  static constexpr LuStatus unset{LuFault::none, -1};

  LuProblem<T> problem;
  std::vector<T> x;
  std::vector<LuStatus> status;
};

LuBatch mixed_shapes(std::size_t count, std::size_t largest) {
  std::vector<LuShape> shapes;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t n = i * 37 % (largest + 1);
    shapes.push_back({n, 1 + i % 3, i % 5 < 2 ? Layout::column_major : Layout::row_major, n + i % 2,
                      i % 7 == 0 ? n + 3 : 0});
  }
  return LuBatch{shapes};
}

using BatchSolverSmall = test::GpuTest;
using BatchSolverUnderModel = test::ModelTest;

TEST_F(BatchSolverSmall, TakesARowMajorShapeFromTheSizes) {
  BatchSolver<double> solver;
  const std::vector<double> a{0, 2, 4, 0};
  std::vector<double> b{2, 4, 8, 12};
  EXPECT_TRUE(solver.solve(a, b, b).ok());
  EXPECT_EQ(b, (std::vector<double>{2, 3, 1, 2}));
  EXPECT_TRUE(solver.submit({}, {}, {}).get().ok());
}

TEST_F(BatchSolverSmall, RefusesBadInputAtOnceAndGoesOn) {
  BatchSolver<double> solver;
  std::vector<double> one{2};
  std::vector<double> three(3);
  std::vector<double> four(4);
  EXPECT_THAT([&] { solver.submit(three, three, three); }, throws<InvalidArgument>("no square"));
  EXPECT_THAT([&] { solver.submit(four, three, three); }, throws<InvalidArgument>("b has 3"));
  EXPECT_THAT([&] { solver.submit(four, four, three); }, throws<InvalidArgument>("x has 3"));
  EXPECT_THAT([&] { solver.submit({.order = 3}, four, three, three); }, throws<InvalidArgument>("a has 4"));
  EXPECT_THAT([] { BatchSolver<double>({.streams = 0}); }, throws<InvalidArgument>("streams"));
  EXPECT_THAT([] { BatchSolver<double>({.staging_bytes = 0}); }, throws<InvalidArgument>("staging_bytes"));
  EXPECT_TRUE(solver.solve(one, one, one).ok());
  EXPECT_EQ(one[0], 1);
}

TEST_F(BatchSolverSmall, RefusesDeviceMemoryAlsoAfterHostMemory) {
  BatchSolver<double> solver;
  auto memory = gpu().allocate<double>(1 << 20);
  const std::span on_device{memory.data() + memory.size() / 2, 1};
  test::on_new_thread([&] {
    std::vector<double> one{2};
    EXPECT_TRUE(solver.solve(one, one, one).ok());
    EXPECT_THAT([&] { solver.submit(on_device, one, one); }, throws<InvalidArgument>("device memory"));
    EXPECT_THAT([&] { solver.submit(one, on_device, one); }, throws<InvalidArgument>("device memory"));
    EXPECT_THAT([&] { solver.submit(one, one, on_device); }, throws<InvalidArgument>("device memory"));
  });
}

TEST_P(BatchSolverUnderModel, SolvesMixedShapesFromManyThreadsHoweverTheyWait) {
  for (const Wait wait : {Wait::spin, Wait::sleep}) {
    Job<std::complex<float>> job{mixed_shapes(100, 140)};
    BatchSolver<std::complex<float>> solver{
        {.model = model(), .settings = {.wait = wait, .launches = Launches::isoctx_only}}};
    job.solve_from_threads(solver, 12);
    job.expect_solved();
  }
}

TEST_P(BatchSolverUnderModel, TellsOnlyTheCallerOfASingularOrNanSystem) {
  constexpr std::size_t singular = 101;
  constexpr std::size_t nan = 202;
  Job job{LuBatch{{.order = 20}, 400}};
  for (std::size_t i = 0; i < 20; ++i) job.problem.element(singular, i, 13) = 0;
  job.problem.element(nan, 3, 5) = std::numeric_limits<double>::quiet_NaN();
  BatchSolver<double> solver{{.model = model(), .settings = settings()}};
  job.solve_from_threads(solver, 8);
  EXPECT_EQ(job.status[singular], (LuStatus{LuFault::singular, 13}));
  EXPECT_EQ(job.status[nan], (LuStatus{LuFault::not_finite, 5}));
  for (std::size_t i = 0; i < job.status.size(); ++i) {
    ASSERT_TRUE(i == singular || i == nan || (job.status[i] == LuStatus{} && job.problem.solved_by(job.x, i)))
        << i;
  }
}

TEST_P(BatchSolverUnderModel, SolvesALastRoundOfFewerThreadsThanABatch) {
  BatchSolver<double> solver{{.model = model(), .max_batch = 8, .settings = settings()}};
  for (const std::size_t threads : {8, 8, 3, 1}) {
    Job job{LuBatch{{.order = 9}, threads}};
    job.solve_from_threads(solver, threads);
    job.expect_solved();
  }
}

TEST_P(BatchSolverUnderModel, FinishesAcceptedWorkWhenDestroyed) {
  Job job{LuBatch{{.order = 33}, 2000}};
  std::vector<Future<LuStatus>> futures;
  {
    BatchSolver<double> solver{{.model = model(), .settings = settings()}};
    while (futures.size() < job.status.size()) futures.push_back(job.submit(solver, futures.size()));
  }
  ASSERT_TRUE(std::ranges::all_of(futures, [](const auto& future) { return future.is_ready(); }));
  std::ranges::transform(futures, job.status.begin(), [](auto& future) { return future.get(); });
  job.expect_solved();
}

TEST_P(BatchSolverUnderModel, ServesCallsFromInsideAPoolsTasks) {
  Job job{LuBatch{{.order = 17}, 64}};
  BatchSolver<double> solver{{.model = model(), .queue_depth = 1, .streams = 1, .settings = settings()}};
  {
    WorkerPool pool{{.threads = 2, .model = model(), .settings = settings()}};
    for (std::size_t i = 0; i < job.status.size(); ++i) {
      pool.submit([&, i](Workspace& /*gpu*/) { job.status[i] = job.submit(solver, i).get(); });
    }
  }
  job.expect_solved();
}

TEST_P(BatchSolverUnderModel, RefusesTheChildOfAForkAndServesTheParent) {
  Job job{LuBatch{{.order = 17}, 2}};
  std::optional<BatchSolver<double>> solver;
  solver.emplace(BatchSolverOptions{.model = model(), .settings = settings()});
  job.solve(*solver, 0);
  EXPECT_TRUE(test::holds_after_fork([&] {
    const bool told = testing::Value([&] { job.solve(*solver, 1); }, throws<ContextLost>("fork"));
    solver.reset();
    return told;
  }));
  job.solve(*solver, 1);
  job.expect_solved();
}

TEST_P(BatchSolverUnderModel, HoldsBackACallerThatOutrunsTheGpu) {
  constexpr std::size_t order = 150;
  constexpr std::size_t held = 4;
  Job job{LuBatch{{.order = order}, 60}};
  BatchSolver<double> solver{{.model = model(),
                              .staging_bytes = held * order * (order + 2) * sizeof(double),
                              .settings = settings()}};
  std::vector<Future<LuStatus>> futures;
  while (futures.size() < job.status.size()) {
    futures.push_back(job.submit(solver, futures.size()));
    // A batch gives its memory back just before its futures become ready.
    ASSERT_LE(std::ranges::count_if(futures, [](const auto& future) { return !future.is_ready(); }),
              2 * held);
  }
  std::ranges::transform(futures, job.status.begin(), [](auto& future) { return future.get(); });
  job.expect_solved();
}

TEST_F(BatchSolverSmall, TakesSystemsLargerThanItsWholeBudget) {
  Job<float> job{mixed_shapes(12, 70)};
  BatchSolver<float> solver{{.staging_bytes = 100}};
  job.solve_from_threads(solver, 4);
  job.expect_solved();
}

TEST_F(BatchSolverSmall, SolvesSmallSystemsOfMixedShapesAndEmptyOnes) {
  Job job{mixed_shapes(40, 10)};
  BatchSolver<double> solver;
  job.solve_from_threads(solver, 4);
  job.expect_solved();
}

ISOCTX_FOR_EACH_MODEL(BatchSolverUnderModel);

}  // namespace
}  // namespace isoctx
