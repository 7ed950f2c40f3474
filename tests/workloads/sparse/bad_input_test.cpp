#include <isoctx/gridding.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <isoctx/harmonic.hpp>
#include <isoctx/sparse.hpp>
#include <limits>

#include "support/gpu_test.hpp"

namespace isoctx {
namespace {

using Complex = Gridding::Complex;
using Signal = std::vector<Complex>;
using test::throws;
using testing::ElementsAre;

/// The matrix [1 0 0; 0 0 2], and a grid that it takes to the samples 1 and 6.
class SparseSmall : public test::GpuTest {
 protected:
  [[nodiscard]] HostCoo coo() const { return {rows, columns, values, offsets}; }

  Signal forward(Workspace& on, const GriddingMatrices& matrices) const {
    Signal samples(2);
    gridding.forward(on, matrices, grid, samples);
    return samples;
  }

  /// By the products in both directions, and by the stored form.
  void expect_refused(const std::string& cause) {
    EXPECT_THAT([&] { forward(gpu(), coo()); }, throws<InvalidArgument>(cause));
    EXPECT_THAT([&] { gridding.adjoint(gpu(), coo(), Signal(2), grid); }, throws<InvalidArgument>(cause));
    EXPECT_THAT(([&] { StoredMatrices{gpu(), gridding.shape().matrix(), coo()}; }),
                throws<InvalidArgument>(cause));
  }

  Gridding gridding{{.height = 1, .width = 3, .samples = 2}};
  std::vector<SparseIndex> rows{0, 1};
  std::vector<SparseIndex> columns{0, 2};
  Signal values{1, 2};
  std::vector<std::size_t> offsets;
  Signal grid{1, 2, 3};
};

TEST_F(SparseSmall, AnIndexOutOfRangeIsNamedAndHarmsNothing) {
  for (const SparseIndex bad : {-1, 3, 2'000'000'000}) {
    rows = {0, bad};
    expect_refused("row index " + std::to_string(bad));
    rows = {0, 1};
    columns = {bad, 2};
    expect_refused("column index " + std::to_string(bad));
    columns = {0, 2};
  }
  EXPECT_THAT(forward(gpu(), coo()), ElementsAre(1.0F, 6.0F));
}

TEST_F(SparseSmall, AnIndexOutOfRangeIsNamedWithSeveralCoilsToo) {
  gridding = Gridding{{.height = 1, .width = 3, .samples = 2, .coils = 5}};
  Signal grids(15);
  Signal samples(10);
  columns = {0, 3};
  EXPECT_THAT([&] { gridding.forward(gpu(), coo(), grids, samples); },
              throws<InvalidArgument>("column index 3"));
  EXPECT_THAT([&] { gridding.adjoint(gpu(), coo(), samples, grids); },
              throws<InvalidArgument>("column index 3"));
}

TEST_F(SparseSmall, AnIndexCheckPutsTheErrorOffAndThenForgetsIt) {
  IndexCheck check{gpu()};
  const auto bad_rows = gpu().upload(std::array{0, 2});
  const auto on_device = gpu().upload(columns);
  const auto numbers = gpu().upload(values);
  forward(gpu(), DeviceCoo{.rows = bad_rows, .columns = on_device, .values = numbers, .check = &check});
  EXPECT_THAT([&] { check.finish(gpu()); }, throws<InvalidArgument>("row index 2"));
  EXPECT_NO_THROW(check.finish(gpu()));
}

TEST_F(SparseSmall, ArraysOfDifferentLengthsAreRefused) {
  rows.pop_back();
  expect_refused("rows has 1 elements, but should have 2");
}

TEST_F(SparseSmall, FrameOffsetsMustRiseFromZeroToTheEnd) {
  offsets = {1, 2};
  expect_refused("start at 0");
  offsets = {0, 3, 2};
  expect_refused("falls at position 2");
  offsets = {0, 1};
  expect_refused("ends at 1");
}

TEST_F(SparseSmall, DenseArraysOfTheWrongSizeAreRefused) {
  Signal two(2);
  const std::array<float, 3> weights{};
  EXPECT_THAT([&] { gridding.forward(gpu(), coo(), two, two); }, throws<InvalidArgument>("grids has 2"));
  EXPECT_THAT([&] { gridding.forward(gpu(), coo(), grid, grid); }, throws<InvalidArgument>("samples has 3"));
  EXPECT_THAT([&] { gridding.adjoint(gpu(), coo(), two, grid, weights); },
              throws<InvalidArgument>("weights"));
  EXPECT_THAT([&] { gridding.to_images(gpu(), two, two); }, throws<InvalidArgument>("grids has 2"));
  EXPECT_THAT([&] { gridding.to_grids(gpu(), two, grid); }, throws<InvalidArgument>("images has 2"));
  EXPECT_THAT([&] { gridding.to_grids(gpu(), grid, grid, two); }, throws<InvalidArgument>("maps has 2"));
}

TEST_F(SparseSmall, HostMisalignedAndOverlappingMemoryIsRefused) {
  auto memory = gpu().allocate<Complex>(8);
  const auto into_start = [&](DeviceSpan<const Complex> from) {
    return [&, from] { gridding.forward(gpu(), coo(), from, memory.span().subspan(0, 2)); };
  };
  const auto* between = reinterpret_cast<const Complex*>(reinterpret_cast<const float*>(memory.data()) + 7);
  EXPECT_THAT(into_start({grid.data(), 3}), throws<InvalidArgument>("not device"));
  EXPECT_THAT(into_start({between, 3}), throws<InvalidArgument>("aligned"));
  EXPECT_THAT(into_start(memory.span().subspan(1, 3)), throws<InvalidArgument>("overlaps"));
}

TEST_F(SparseSmall, WeightsOrMapsInsideTheOutputAreRefused) {
  const auto input = gpu().upload(grid);
  auto output = gpu().upload(grid);
  const DeviceSpan<const float> weights{reinterpret_cast<const float*>(output.data()), 2};
  EXPECT_THAT([&] { gridding.to_grids(gpu(), input, output, output); }, throws<InvalidArgument>("overlaps"));
  EXPECT_THAT([&] { gridding.adjoint(gpu(), coo(), input.span().subspan(0, 2), output, weights); },
              throws<InvalidArgument>("overlaps"));
}

TEST_F(SparseSmall, DeviceMemoryThatTheHostWouldReadIsRefused) {
  const auto indices = gpu().upload(rows);
  const auto ends = gpu().upload(std::array<std::size_t, 2>{0, 2});
  auto image = gpu().upload(grid);
  const std::span<const SparseIndex> as_host{indices.data(), 2};
  const auto refused = throws<InvalidArgument>("host memory is needed");
  EXPECT_THAT([&] { forward(gpu(), HostCoo{rows, columns, values, {ends.data(), 2}}); }, refused);
  EXPECT_THAT(([&] { HarmonicOperator{gpu(), {.row_offsets = as_host}, {1, 1}}; }), refused);
  GriddingPipeline pipeline{gpu().domain(), gridding, {.max_entries = 2}};
  EXPECT_THAT([&] { pipeline.submit({{as_host, columns, values}, values}, grid); }, refused);
  EXPECT_THAT([&] { pipeline.submit({coo(), values}, std::span{image.data(), 3}); }, refused);
}

TEST_F(SparseSmall, ASkippedEntryBringsNoNanToTheOutput) {
  gridding = Gridding{{.height = 1, .width = 3, .samples = 2, .coils = 3}};
  Signal grids(9, 1);
  Signal samples(6);
  grids[0] = std::numeric_limits<float>::quiet_NaN();
  IndexCheck check{gpu()};
  const auto some_rows = gpu().upload(rows);
  const auto bad_columns = gpu().upload(std::array{7, 2});
  const auto numbers = gpu().upload(values);
  gridding.forward(gpu(),
                   DeviceCoo{.rows = some_rows, .columns = bad_columns, .values = numbers, .check = &check},
                   grids, samples);
  EXPECT_THAT(samples, ElementsAre(0.0F, 0.0F, 0.0F, 2.0F, 2.0F, 2.0F));
}

TEST_F(SparseSmall, APatternWithNoOffsetsHasNoRows) {
  EXPECT_EQ((HarmonicOperator{gpu(), {}, {3, 4}}.rows()), 0);
}

TEST_F(SparseSmall, ASideTooLongForTheFftIsRefused) {
  Signal line(100'000);
  const Gridding wide{{.height = 1, .width = line.size()}};
  EXPECT_THAT([&] { wide.to_grids(gpu(), line, line); }, throws<InvalidArgument>("side of the FFT"));
  EXPECT_THAT(([&] { GriddingPipeline{gpu().domain(), wide, {}}; }),
              throws<InvalidArgument>("side of the FFT"));
}

TEST_F(SparseSmall, AStoredFormOfAnotherShapeIsRefused) {
  const StoredMatrices stored{gpu(), {.rows = 3, .columns = 3}, coo()};
  EXPECT_THAT([&] { forward(gpu(), stored); }, throws<InvalidArgument>("3 x 3", "2 x 3"));
}

using SparseIsolated = SparseSmall;

TEST_F(SparseIsolated, AnotherContextRefusesAStoredFormAndBothGoOn) {
  Workspace owner{Context{{.model = Model::isolated}}};
  Workspace other{Context{{.model = Model::isolated}}};
  const StoredMatrices stored{owner, gridding.shape().matrix(), coo()};
  EXPECT_THAT(
      [&] { forward(other, stored); },
      throws<WrongContext>("context " + std::to_string(owner.domain()->id()), other.domain()->name()));
  EXPECT_THAT(forward(owner, stored), ElementsAre(1.0F, 6.0F));
  EXPECT_THAT(forward(other, coo()), ElementsAre(1.0F, 6.0F));
}

}  // namespace
}  // namespace isoctx
