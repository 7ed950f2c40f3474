#include <isoctx/gridding.hpp>
#include <isoctx/read_only.hpp>
#include <isoctx/worker_pool.hpp>
#include <limits>

#include "problems/error.hpp"
#include "problems/gridding.hpp"
#include "support/gpu_test.hpp"

namespace isoctx {
namespace {

using Complex = Gridding::Complex;
using Signal = std::vector<Complex>;
using problems::gridding_tolerance, problems::GriddingProblem, problems::GriddingSpec, problems::Trajectory;
using problems::random_signal, problems::relative_error;
using test::throws;

constexpr GriddingSpec odd{
    .shape = {.height = 21, .width = 15, .samples = 77, .coils = 3}, .frames = 3, .kernel_width = 5};

Signal random_grids(const GriddingProblem& problem) {
  return random_signal(problem.frames() * problem.shape.cells() * problem.shape.coils, 5);
}

/// Output that shows whether it was written.
Buffer<Complex> poisoned(Workspace& gpu, std::size_t size) {
  return gpu.upload(Signal(size, std::numeric_limits<float>::quiet_NaN()));
}

/// Forward, adjoint and weighted adjoint, from COO and from the stored form.
void expect_right_products(Workspace& gpu, const GriddingProblem& problem) {
  const Gridding gridding{problem.shape};
  const HostCoo coo = problem.matrices();
  const StoredMatrices stored{gpu, problem.shape.matrix(), coo};
  const Signal grids = random_grids(problem);
  const Signal forward = problems::reference_forward(problem.shape, coo, grids);
  for (const GriddingMatrices& matrices : {GriddingMatrices{coo}, GriddingMatrices{stored}}) {
    SCOPED_TRACE(matrices.index() == 0 ? "COO" : "stored");
    auto samples = poisoned(gpu, forward.size());
    gridding.forward(gpu, matrices, gpu.upload(grids), samples);
    EXPECT_LT(relative_error(gpu.download(samples), forward), gridding_tolerance);
    for (const auto weights : {std::span<const float>{}, std::span{problem.weights}}) {
      auto result = poisoned(gpu, grids.size());
      gridding.adjoint(gpu, matrices, gpu.upload(problem.samples), result, gpu.upload(weights));
      EXPECT_LT(relative_error(gpu.download(result),
                               problems::reference_adjoint(problem.shape, coo, problem.samples, weights)),
                gridding_tolerance);
    }
  }
}

/// Both ways, with maps and without.
void expect_right_transforms(Workspace& gpu, const GriddingShape& shape, std::size_t frames) {
  SCOPED_TRACE(testing::Message{} << shape.height << " x " << shape.width << " x " << shape.coils);
  const Gridding gridding{shape};
  const Signal grids = random_signal(frames * shape.cells() * shape.coils, 6);
  for (const Signal& maps : {Signal{}, random_signal(shape.cells() * shape.coils, 7)}) {
    const Signal images = problems::reference_to_images(shape, grids, maps);
    auto result = poisoned(gpu, images.size());
    auto scratch = gpu.upload(grids);
    gridding.to_images(gpu, scratch, result, gpu.upload(maps));
    EXPECT_LT(relative_error(gpu.download(result), images), gridding_tolerance);
    result = poisoned(gpu, grids.size());
    gridding.to_grids(gpu, gpu.upload(images), result, gpu.upload(maps));
    EXPECT_LT(relative_error(gpu.download(result), problems::reference_to_grids(shape, images, maps)),
              gridding_tolerance);
  }
}

TEST(GriddingOnCpu, MatchesTheReference) {
  const GriddingProblem problem{odd};
  GriddingFrame frame = problem.frame(1);
  frame.weights = problem.frame_weights(1);
  Signal grid(odd.shape.cells() * odd.shape.coils, 9);
  problems::cpu_adjoint(odd.shape, frame, grid);
  EXPECT_LT(relative_error(
                grid, problems::reference_adjoint(odd.shape, frame.matrix, frame.samples, frame.weights)),
            gridding_tolerance);
}

TEST(GriddingShapes, ThatNoKernelCouldIndexAreRefused) {
  const auto making = [](GriddingShape shape) { return [=] { Gridding{shape}; }; };
  constexpr std::size_t huge = std::size_t{1} << 32U;
  EXPECT_THAT(making({.height = 4, .width = 4, .coils = 0}), throws<InvalidArgument>("coil"));
  EXPECT_THAT(making({.height = 65536, .width = 32768}), throws<InvalidArgument>("cells"));
  EXPECT_THAT(making({.height = huge, .width = huge}), throws<InvalidArgument>("overflows"));
  EXPECT_THAT(making({.samples = huge}), throws<InvalidArgument>("samples"));
}

using GriddingSmall = test::GpuTest;

TEST_F(GriddingSmall, ProductsAreRightForAnyNumberOfCoils) {
  for (const std::size_t coils : {1, 2, 7, 12, 32, 301}) {
    SCOPED_TRACE(coils);
    GriddingSpec spec = odd;
    spec.shape.coils = coils;
    spec.frames = 2;
    expect_right_products(gpu(), GriddingProblem{spec});
  }
}

TEST_F(GriddingSmall, EntriesMayBeShuffledAndRepeated) {
  // A window wider than the grid wraps round, and so repeats positions.
  for (const std::size_t coils : {1, 2, 4}) {
    expect_right_products(gpu(),
                          GriddingProblem{{.shape = {.height = 5, .width = 3, .samples = 50, .coils = coils},
                                           .trajectory = Trajectory::random,
                                           .shuffled = true}});
  }
}

TEST_F(GriddingSmall, OneCellMayHaveThousandsOfEntries) {
  expect_right_products(
      gpu(),
      GriddingProblem{{.shape = {.height = 1, .width = 2, .samples = 128, .coils = 2}, .kernel_width = 6}});
}

TEST_F(GriddingSmall, FramesMayDifferInLengthOrBeEmpty) {
  for (const std::size_t coils : {1, 3}) {
    GriddingSpec spec = odd;
    spec.shape.coils = coils;
    GriddingProblem problem{spec};
    problem.frame_offsets = {0, 1, 1, problem.values.size()};
    expect_right_products(gpu(), problem);
  }
}

TEST_F(GriddingSmall, NoEntriesGiveZeros) {
  GriddingSpec spec = odd;
  spec.kernel_width = 0;
  expect_right_products(gpu(), GriddingProblem{spec});
}

TEST_F(GriddingSmall, NoFramesAndNoSamplesAreValid) {
  expect_right_products(gpu(), GriddingProblem{{.shape = odd.shape, .frames = 0}});
  expect_right_products(gpu(), GriddingProblem{{.shape = {.height = 4, .width = 4, .samples = 0}}});
  expect_right_transforms(gpu(), odd.shape, 0);
}

TEST_F(GriddingSmall, ArraysNeedOnlyTheAlignmentOfAnElement) {
  const GriddingProblem problem{{.shape = {.height = 9, .width = 9, .samples = 30, .coils = 2}}};
  const Signal expected = problems::reference_adjoint(problem.shape, problem.matrices(), problem.samples);
  auto grids = poisoned(gpu(), expected.size() + 1);
  Gridding{problem.shape}.adjoint(gpu(), problem.matrices(), gpu().upload(problem.samples),
                                  grids.span().subspan(1));
  EXPECT_LT(relative_error(gpu().download(grids.span().subspan(1)), expected), gridding_tolerance);
}

TEST_F(GriddingSmall, TransformsAreRightForEveryRadixAndForPrimes) {
  for (const auto& [height, width, coils] : std::initializer_list<std::array<std::size_t, 3>>{{1, 1, 1},
                                                                                              {16, 12, 2},
                                                                                              {10, 8, 1},
                                                                                              {21, 15, 3},
                                                                                              {6, 4, 37},
                                                                                              {13, 22, 5},
                                                                                              {2, 250, 2},
                                                                                              {17, 57, 3},
                                                                                              {1, 323, 1},
                                                                                              {46, 29, 2},
                                                                                              {131, 2, 5},
                                                                                              {143, 3, 1}}) {
    expect_right_transforms(gpu(), {.height = height, .width = width, .coils = coils}, 2);
  }
}

TEST_F(GriddingSmall, ProductsAreRightWithEnoughEntriesForLargerChunks) {
  for (const std::size_t coils : {3, 4, 5, 10}) {
    const GriddingShape shape{.height = 40, .width = 40, .samples = 4801, .coils = coils};
    expect_right_products(gpu(), GriddingProblem{{.shape = shape, .kernel_width = 8}});
  }
}

using GriddingLarge = test::GpuTest;

TEST_F(GriddingLarge, ProductsAreRightOnEachTrajectory) {
  for (const auto trajectory : {Trajectory::radial, Trajectory::spiral, Trajectory::random}) {
    SCOPED_TRACE(name(trajectory));
    expect_right_products(gpu(), GriddingProblem{{.frames = 2, .trajectory = trajectory}});
  }
}

TEST_F(GriddingLarge, ProductsAreRightWithManyEntriesAndAnOddNumberOfCoils) {
  const GriddingShape shape{.height = 40, .width = 40, .samples = 5001, .coils = 3};
  expect_right_products(gpu(), GriddingProblem{{.shape = shape, .kernel_width = 8}});
}

TEST_F(GriddingLarge, FramesMayOutnumberALaunch) {
  expect_right_products(
      gpu(), GriddingProblem{
                 {.shape = {.height = 2, .width = 2, .samples = 2}, .frames = 66'000, .kernel_width = 1}});
}

TEST_F(GriddingLarge, TransformsAreRightForEveryLengthUpTo520) {
  for (std::size_t length = 1; length <= 520; ++length) {
    const std::size_t other = 1 + length % 2;
    const bool across = length % 3 != 0;
    expect_right_transforms(
        gpu(), {.height = across ? other : length, .width = across ? length : other, .coils = 1 + length % 5},
        1);
  }
}

TEST_F(GriddingLarge, TransformsAreRightWithMoreLinesThanTheDeviceTakesAtOnce) {
  expect_right_transforms(gpu(), {.height = 23, .width = 24, .coils = 35}, 40);
  expect_right_transforms(gpu(), {.height = 2, .width = 131, .coils = 17}, 200);
}

TEST_F(GriddingLarge, TransformsAreRightForLongSides) {
  expect_right_transforms(gpu(), {.height = 160, .width = 160, .coils = 12}, 1);
  expect_right_transforms(gpu(), {.height = 509, .width = 3, .coils = 8}, 1);
  expect_right_transforms(gpu(), {.height = 127, .width = 262, .coils = 19}, 3);
  expect_right_transforms(gpu(), {.height = 1, .width = 1021, .coils = 2}, 1);
  if (gpu().device().shared_bytes_per_block > 100'000)
    expect_right_transforms(gpu(), {.height = 1, .width = 4099}, 1);
  expect_right_transforms(gpu(), {.height = 2, .width = 1536, .coils = 6}, 1);
}

TEST_F(GriddingLarge, ArraysMayPassTwoToThe31Elements) {
  const GriddingShape shape{.height = 512, .width = 512, .samples = 1, .coils = 31};
  constexpr std::size_t frames = 265;
  const std::size_t size = frames * shape.cells() * shape.coils;
  if (gpu().device().memory_bytes < 2 * size * sizeof(Complex)) GTEST_SKIP() << "needs a card of 35 GB";
  const GriddingProblem problem{
      {.shape = shape, .frames = frames, .kernel_width = 1, .trajectory = Trajectory::random}};
  const Gridding gridding{shape};
  const StoredMatrices stored{gpu(), shape.matrix(), problem.matrices()};
  // With one entry to a frame, there and back scales a sample by the square of that entry.
  Signal expected = problem.samples;
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= std::norm(problem.values[i / shape.coils]);
  auto grids = gpu().allocate<Complex>(size);
  for (const GriddingMatrices& matrices : {GriddingMatrices{problem.matrices()}, GriddingMatrices{stored}}) {
    auto samples = gpu().upload(problem.samples);
    gridding.adjoint(gpu(), matrices, samples, grids);
    gridding.to_images(gpu(), grids, grids);
    gridding.to_grids(gpu(), grids, grids);
    gridding.forward(gpu(), matrices, grids, samples);
    EXPECT_LT(relative_error(gpu().download(samples), expected), gridding_tolerance);
  }
}

TEST_F(GriddingLarge, StoredProductsRepeatBitForBit) {
  const GriddingProblem problem{{.shuffled = true}};
  const Gridding gridding{problem.shape};
  const auto there_and_back = [&] {
    const StoredMatrices stored{gpu(), problem.shape.matrix(), problem.matrices()};
    Signal grids(problem.shape.cells() * problem.shape.coils);
    Signal samples(problem.samples.size());
    gridding.adjoint(gpu(), stored, problem.samples, grids, problem.weights);
    gridding.forward(gpu(), stored, grids, samples);
    return samples;
  };
  const Signal first = there_and_back();
  for (int run = 0; run < 5; ++run) EXPECT_TRUE(there_and_back() == first);
}

using GriddingModels = test::ModelTest;
ISOCTX_FOR_EACH_MODEL(GriddingModels);

TEST_P(GriddingModels, EveryStepIsRight) {
  expect_right_products(gpu(), GriddingProblem{odd});
  expect_right_transforms(gpu(), odd.shape, odd.frames);
}

TEST_P(GriddingModels, EveryStepIsRightOnHostData) {
  const GriddingProblem problem{odd};
  const Gridding gridding{odd.shape};
  const HostCoo coo = problem.matrices();
  const Signal maps = random_signal(odd.shape.cells() * odd.shape.coils, 1);
  Signal images = random_signal(odd.frames * odd.shape.cells(), 2);
  Signal grids(odd.frames * maps.size());
  Signal samples(problem.samples.size());
  gridding.to_grids(gpu(), images, grids, maps);
  EXPECT_LT(relative_error(grids, problems::reference_to_grids(odd.shape, images, maps)), gridding_tolerance);
  gridding.forward(gpu(), coo, grids, samples);
  EXPECT_LT(relative_error(samples, problems::reference_forward(odd.shape, coo, grids)), gridding_tolerance);
  gridding.adjoint(gpu(), coo, samples, grids, problem.weights);
  EXPECT_LT(relative_error(grids, problems::reference_adjoint(odd.shape, coo, samples, problem.weights)),
            gridding_tolerance);
  gridding.to_images(gpu(), grids, images, maps);
  EXPECT_LT(relative_error(images, problems::reference_to_images(odd.shape, grids, maps)),
            gridding_tolerance);
}

TEST_P(GriddingModels, WorkersShareAStoredFormThroughReadOnly) {
  const GriddingProblem problem{odd};
  const Signal expected = problems::reference_adjoint(odd.shape, problem.matrices(), problem.samples);
  const ReadOnly stored{
      [&](Workspace& on) { return StoredMatrices{on, odd.shape.matrix(), problem.matrices()}; }};
  const auto error = [&](Workspace& on) {
    Signal grids(expected.size());
    Gridding{odd.shape}.adjoint(on, stored.on(on), problem.samples, grids);
    return relative_error(grids, expected);
  };
  WorkerPool pool{{.threads = 2, .model = GetParam(), .settings = settings()}};
  std::array errors{pool.submit_to(0, error), pool.submit_to(1, error)};
  for (auto& worker : errors) EXPECT_LT(worker.get(), gridding_tolerance);
}

}  // namespace
}  // namespace isoctx
