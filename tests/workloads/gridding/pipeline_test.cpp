#include <algorithm>
#include <isoctx/gridding_pipeline.hpp>
#include <stdexcept>

#include "problems/error.hpp"
#include "problems/gridding.hpp"
#include "support/gpu_test.hpp"
#include "support/process.hpp"
#include "support/threads.hpp"

namespace isoctx {
namespace {

using Complex = Gridding::Complex;
using Signal = std::vector<Complex>;
using test::throws;

constexpr GriddingShape frame_shape{.height = 14, .width = 9, .samples = 40, .coils = 2};
constexpr std::size_t frame_count = 24;
constexpr std::size_t frame_entries = frame_shape.samples * 9;
constexpr std::size_t grid_size = frame_shape.height * frame_shape.width * frame_shape.coils;
constexpr std::size_t frame_bytes =
    2 * (16 * frame_entries + 8 * frame_shape.samples * frame_shape.coils) + 3 * (8 * grid_size);

class Pipeline : public test::ModelTest {
 protected:
  GriddingPipeline make(PipelineOptions options = {}) {
    options.max_entries = frame_entries + 5;
    return {gpu().domain(), Gridding{frame_shape}, options};
  }

  [[nodiscard]] bool right(std::span<const Complex> images, std::span<const float> weights = {},
                           std::span<const Complex> maps = {}) const {
    const Signal grids =
        problems::reference_adjoint(frame_shape, problem.matrices(), problem.samples, weights);
    return problems::relative_error(images, problems::reference_to_images(frame_shape, grids, maps)) <
           problems::gridding_tolerance;
  }

  template <class Span>
  static Span part(Span images, std::size_t frame) {
    return images.subspan(frame * (images.size() / frame_count), images.size() / frame_count);
  }

  problems::GriddingProblem problem{{.shape = frame_shape, .frames = frame_count, .kernel_width = 3}};
};
ISOCTX_FOR_EACH_MODEL(Pipeline);

TEST_P(Pipeline, MoreThreadsThanTheBudgetHoldsFramesAllGetTheirImages) {
  GriddingPipeline pipeline = make({.memory_budget = 5 * frame_bytes / 2});
  EXPECT_EQ(pipeline.depth(), 2);
  Signal images(frame_count * grid_size);
  test::together(4, [&](std::size_t thread) {
    for (std::size_t i = thread; i < frame_count; i += 4)
      pipeline.submit(problem.frame(i), part(std::span{images}, i));
  });
  pipeline.finish();
  EXPECT_TRUE(right(images));
}

TEST_P(Pipeline, BuildersWriteWeightedFramesThatMapsCombine) {
  const Signal maps = problems::random_signal(grid_size, 3);
  GriddingPipeline pipeline = make({.weighted = true, .maps = maps});
  auto images = gpu().allocate_pinned<Complex>(frame_count * frame_shape.cells());
  for (std::size_t i = 0; i < frame_count; ++i) {
    const auto build = [&, frame = problem.frame(i)](const FrameBuffers& to) {
      std::ranges::reverse_copy(frame.matrix.rows, to.rows.begin());
      std::ranges::reverse_copy(frame.matrix.columns, to.columns.begin());
      std::ranges::reverse_copy(frame.matrix.values, to.values.begin());
      std::ranges::copy(frame.samples, to.samples.begin());
      std::ranges::copy(problem.frame_weights(i), to.weights.begin());
      return frame_entries;
    };
    pipeline.submit(build, part(std::span{images}, i));
  }
  pipeline.finish();
  EXPECT_TRUE(right(images, problem.weights, maps));
}

TEST_P(Pipeline, APinnedFrameMayBeOverwrittenOnceSubmitted) {
  GriddingPipeline pipeline = make();
  auto images = gpu().allocate<Complex>(frame_count * grid_size);
  gpu().synchronize();
  auto rows = gpu().allocate_pinned<SparseIndex>(frame_entries);
  auto columns = gpu().allocate_pinned<SparseIndex>(frame_entries);
  auto values = gpu().allocate_pinned<Complex>(frame_entries);
  auto samples = gpu().allocate_pinned<Complex>(frame_shape.samples * frame_shape.coils);
  for (std::size_t i = 0; i < frame_count; ++i) {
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
  Signal images(frame_count * grid_size);
  const auto image = part(std::span{images}, 0);
  const auto run_all = [&] {
    for (std::size_t i = 0; i < frame_count; ++i)
      pipeline.submit(problem.frame(i), part(std::span{images}, i));
    pipeline.finish();
  };
  const auto too_many = [](const FrameBuffers& to) { return to.values.size() + 1; };
  const auto failing = [](const FrameBuffers&) -> std::size_t { throw std::range_error{"no data"}; };
  EXPECT_THAT([&] { pipeline.submit(too_many, image); }, throws<InvalidArgument>("entries"));
  EXPECT_THAT([&] { pipeline.submit(failing, image); }, throws<std::range_error>("no data"));
  EXPECT_THAT([&] { pipeline.submit(problem.frame(0), image.first(1)); }, throws<InvalidArgument>("image"));
  EXPECT_THAT([&] { pipeline.submit({.matrix = problem.frame(0).matrix}, image); },
              throws<InvalidArgument>("samples"));
  pipeline.finish();
  const SparseIndex column = std::exchange(problem.columns[3 * frame_entries], 999);
  EXPECT_THAT(run_all, throws<InvalidArgument>("in frame 3,", "column index 999"));
  problem.columns[3 * frame_entries] = column;
  run_all();
  EXPECT_TRUE(right(images));
}

TEST_P(Pipeline, AnImageOfAnIsolatedContextIsRefused) {
  const Workspace other{Context{{.model = Model::isolated}}};
  auto image = other.allocate<Complex>(grid_size);
  EXPECT_THAT(
      [&] { make().submit(problem.frame(0), image); },
      throws<WrongContext>("context " + std::to_string(other.domain()->id()), gpu().domain()->name()));
}

TEST_P(Pipeline, RefusesTheChildOfAForkAndServesTheParent) {
  std::optional pipeline = make();
  Signal images(frame_count * grid_size);
  for (std::size_t i = 0; i < frame_count; ++i)
    pipeline->submit(problem.frame(i), part(std::span{images}, i));
  EXPECT_TRUE(test::holds_after_fork([&] {
    const bool told = testing::Value([&] { pipeline->finish(); }, throws<ContextLost>("fork"));
    pipeline.reset();
    return told;
  }));
  pipeline->finish();
  EXPECT_TRUE(right(images));
}

TEST_P(Pipeline, ABudgetTooSmallForOneFrameIsRefused) {
  EXPECT_THAT([&] { make({.memory_budget = frame_bytes}); }, throws<InvalidArgument>("budget"));
}

}  // namespace
}  // namespace isoctx
