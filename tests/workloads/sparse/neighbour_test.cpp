#include <algorithm>
#include <isoctx/gridding_pipeline.hpp>
#include <isoctx/harmonic.hpp>

#include "problems/error.hpp"
#include "problems/gridding.hpp"
#include "problems/harmonic.hpp"
#include "support/gpu_test.hpp"
#include "support/neighbours.hpp"
#include "support/threads.hpp"

namespace isoctx {
namespace {

using problems::relative_error;

/// One frame on its way to an image, by every kind of call.
class GriddingCalls {
 public:
  explicit GriddingCalls(Workspace& gpu) : gpu_{gpu} {}

  void expect_right() {
    const StoredMatrices stored{gpu_, problem_.shape.matrix(), problem_.matrices()};
    for (const auto& matrices : std::array<GriddingMatrices, 2>{problem_.matrices(), stored}) {
      std::vector<Gridding::Complex> image(expected_.size());
      gridding_.adjoint(gpu_, matrices, problem_.samples, image);
      gridding_.to_images(gpu_, image, image);
      EXPECT_LT(relative_error(image, expected_), problems::gridding_tolerance);
    }
    std::vector<Gridding::Complex> image(expected_.size());
    pipeline_.submit(problem_.frame(0), image);
    pipeline_.finish();
    EXPECT_LT(relative_error(image, expected_), problems::gridding_tolerance);
  }

 private:
  Workspace& gpu_;
  problems::GriddingProblem problem_{{.shape = {.height = 20, .width = 18, .samples = 60, .coils = 3}}};
  std::vector<Gridding::Complex> expected_ = problems::reference_to_images(
      problem_.shape, problems::reference_adjoint(problem_.shape, problem_.matrices(), problem_.samples));
  Gridding gridding_{problem_.shape};
  GriddingPipeline pipeline_{
      gpu_.domain(), gridding_, {.max_entries = problem_.values.size(), .memory_budget = 1 << 18}};
};

/// New numbers and a product, on pinned vectors.
class HarmonicCalls {
 public:
  HarmonicCalls(Workspace& gpu, const problems::HarmonicSpec& spec) : gpu_{gpu}, problem_{spec} {
    std::ranges::copy(problem_.x, x_.begin());
  }

  void expect_right() {
    std::ranges::fill(y_, 0);
    operator_.set_values(gpu_, problem_.g, problem_.c);
    operator_.set_coefficients(gpu_, problem_.m, problem_.w);
    operator_.apply(gpu_, x_, y_);
    EXPECT_LT(relative_error(y_, expected_), problems::harmonic_tolerance);
  }

 private:
  Workspace& gpu_;
  problems::HarmonicProblem problem_;
  std::vector<HarmonicOperator::Complex> expected_ = problems::reference_harmonic(problem_);
  HarmonicOperator operator_{gpu_, problem_.pattern(), problem_.shape};
  PinnedBuffer<double> x_ = gpu_.allocate_pinned<double>(problem_.x.size());
  PinnedBuffer<HarmonicOperator::Complex> y_ =
      gpu_.allocate_pinned<HarmonicOperator::Complex>(expected_.size());
};

class AllCalls {
 public:
  explicit AllCalls(Workspace& gpu)
      : gridding_{gpu},
        long_vectors_{gpu, {.rows = 40'000, .shape = {10, 1}, .entries_per_row = 1}},
        long_rows_and_many_samples_{gpu, {.rows = 52, .shape = {2, 513}, .entries_per_row = 50}} {}

  void expect_right() {
    gridding_.expect_right();
    long_vectors_.expect_right();
    long_rows_and_many_samples_.expect_right();
  }

 private:
  GriddingCalls gridding_;
  HarmonicCalls long_vectors_;
  HarmonicCalls long_rows_and_many_samples_;
};

using SparseNeighbours = test::ModelTest;
ISOCTX_FOR_EACH_MODEL(SparseNeighbours);

TEST_P(SparseNeighbours, EqualTransformsAreRightInTwoContextsInTurn) {
  Workspace other{make_context()};
  for (Workspace* on : {&gpu(), &other, &gpu()}) GriddingCalls{*on}.expect_right();
}

TEST_P(SparseNeighbours, EqualTransformsAreRightFromEightThreadsInOneContext) {
  const Context context = make_context();
  test::together(8, [&](std::size_t /*thread*/) {
    Workspace own{context};
    GriddingCalls calls{own};
    for (int round = 0; round < 3; ++round) calls.expect_right();
  });
}

TEST_P(SparseNeighbours, WarmCallsDoNotWaitForAnotherThreadsKernel) {
  AllCalls calls{gpu()};
  test::expect_no_wait_for(make_context(), [&] { calls.expect_right(); });
}

TEST_P(SparseNeighbours, WarmCallsAllocateNoNewMemory) {
  AllCalls calls{gpu()};
  test::expect_no_allocation(gpu(), [&] { calls.expect_right(); });
}

TEST_P(SparseNeighbours, WarmCallsLeaveAnotherThreadsGraphCaptureValid) {
  AllCalls calls{gpu()};
  test::expect_capture_survives([&] { calls.expect_right(); });
}

}  // namespace
}  // namespace isoctx
