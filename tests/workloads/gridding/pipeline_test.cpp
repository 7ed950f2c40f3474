#include <algorithm>
#include <isoctx/gridding_pipeline.hpp>
#include <stdexcept>
#include <thread>

#include "problems/error.hpp"
#include "problems/gridding.hpp"
#include "support/gpu_test.hpp"

namespace isoctx {
namespace {

using Complex = Gridding::Complex;
using Signal = std::vector<Complex>;
using test::throws;

constexpr GriddingShape shape{.height = 14, .width = 9, .samples = 40, .coils = 2};
constexpr std::size_t frames = 24;
constexpr std::size_t entries = shape.samples * 9;
constexpr std::size_t grid_size = shape.height * shape.width * shape.coils;
constexpr std::size_t frame_bytes =
    2 * (16 * entries + 8 * shape.samples * shape.coils) + 3 * (8 * grid_size);

class Pipeline : public test::ModelTest {
 protected:
  GriddingPipeline make(PipelineOptions options = {}) {
    options.max_entries = entries + 5;
    return {gpu().domain(), Gridding{shape}, options};
  }

  [[nodiscard]] bool right(std::span<const Complex> images, std::span<const float> weights = {},
                           std::span<const Complex> maps = {}) const {
    const Signal grids = problems::reference_adjoint(shape, problem.matrices(), problem.samples, weights);
    return problems::relative_error(images, problems::reference_to_images(shape, grids, maps)) <
           problems::gridding_tolerance;
  }

  template <class Span>
  static Span part(Span images, std::size_t frame) {
    return images.subspan(frame * (images.size() / frames), images.size() / frames);
  }

  problems::GriddingProblem problem{{.shape = shape, .frames = frames, .kernel_width = 3}};
};
ISOCTX_FOR_EACH_MODEL(Pipeline);

TEST_P(Pipeline, MoreThreadsThanTheBudgetHoldsFramesAllGetTheirImages) {
  GriddingPipeline pipeline = make({.memory_budget = 5 * frame_bytes / 2});
  EXPECT_EQ(pipeline.depth(), 2);
  Signal images(frames * grid_size);
  {
    std::array<std::jthread, 4> threads;
    for (std::size_t first = 0; auto& thread : threads) {
      thread = std::jthread{[&, first = first++] {
        for (std::size_t i = first; i < frames; i += 4)
          pipeline.submit(problem.frame(i), part(std::span{images}, i));
      }};
    }
  }
  pipeline.finish();
  EXPECT_TRUE(right(images));
}

TEST_P(Pipeline, BuildersWriteWeightedFramesThatMapsCombine) {
  const Signal maps = problems::random_signal(grid_size, 3);
  GriddingPipeline pipeline = make({.weighted = true, .maps = maps});
  auto images = gpu().allocate_pinned<Complex>(frames * shape.cells());
  for (std::size_t i = 0; i < frames; ++i) {
    const auto build = [&, frame = problem.frame(i)](const FrameBuffers& to) {
      std::ranges::reverse_copy(frame.matrix.rows, to.rows.begin());
      std::ranges::reverse_copy(frame.matrix.columns, to.columns.begin());
      std::ranges::reverse_copy(frame.matrix.values, to.values.begin());
      std::ranges::copy(frame.samples, to.samples.begin());
      std::ranges::copy(problem.frame_weights(i), to.weights.begin());
      return entries;
    };
    pipeline.submit(build, part(std::span{images}, i));
  }
  pipeline.finish();
  EXPECT_TRUE(right(images, problem.weights, maps));
}

TEST_P(Pipeline, APinnedFrameMayBeOverwrittenOnceSubmitted) {
  GriddingPipeline pipeline = make();
  auto images = gpu().allocate<Complex>(frames * grid_size);
  gpu().synchronize();
  auto rows = gpu().allocate_pinned<SparseIndex>(entries);
  auto columns = gpu().allocate_pinned<SparseIndex>(entries);
  auto values = gpu().allocate_pinned<Complex>(entries);
  auto samples = gpu().allocate_pinned<Complex>(shape.samples * shape.coils);
  for (std::size_t i = 0; i < frames; ++i) {
    const GriddingFrame frame = problem.frame(i);
    std::ranges::copy(frame.samples, samples.begin());
    std::ranges::copy(frame.matrix.values, values.begin());
    std::ranges::copy(frame.matrix.columns, columns.begin());
    std::ranges::copy(frame.matrix.rows, rows.begin());
    pipeline.submit({.matrix = {rows, columns, values}, .samples = samples}, part(images.span(), i));
  }
  pipeline.finish();
  EXPECT_TRUE(right(gpu().download(images)));
}

TEST_P(Pipeline, GoesOnAfterBadFrames) {
  GriddingPipeline pipeline = make({.memory_budget = 3 * frame_bytes / 2});
  Signal images(frames * grid_size);
  const auto image = part(std::span{images}, 0);
  const auto run_all = [&] {
    for (std::size_t i = 0; i < frames; ++i) pipeline.submit(problem.frame(i), part(std::span{images}, i));
    pipeline.finish();
  };
  const auto too_many = [](const FrameBuffers& to) { return to.values.size() + 1; };
  const auto failing = [](const FrameBuffers&) -> std::size_t { throw std::range_error{"no data"}; };
  EXPECT_THAT([&] { pipeline.submit(too_many, image); }, throws<InvalidArgument>("entries"));
  EXPECT_THAT([&] { pipeline.submit(failing, image); }, throws<std::range_error>("no data"));
  EXPECT_THAT([&] { pipeline.submit(problem.frame(0), image.first(1)); }, throws<InvalidArgument>("image"));
  EXPECT_THAT([&] { pipeline.submit({.matrix = problem.frame(0).matrix}, image); },
              throws<InvalidArgument>("samples"));
  const SparseIndex column = std::exchange(problem.columns[3 * entries], 999);
  EXPECT_THAT(run_all, throws<InvalidArgument>("column index 999"));
  problem.columns[3 * entries] = column;
  run_all();
  EXPECT_TRUE(right(images));
}

TEST_P(Pipeline, ABudgetTooSmallForOneFrameIsRefused) {
  EXPECT_THAT([&] { make({.memory_budget = frame_bytes}); }, throws<InvalidArgument>("budget"));
}

}  // namespace
}  // namespace isoctx
