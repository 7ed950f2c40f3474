#include <algorithm>
#include <isoctx/harmonic.hpp>
#include <isoctx/read_only.hpp>
#include <isoctx/worker_pool.hpp>
#include <limits>
#include <numeric>

#include "problems/error.hpp"
#include "problems/harmonic.hpp"
#include "support/gpu_test.hpp"
#include "support/threads.hpp"

namespace isoctx {
namespace {

using Phasor = HarmonicOperator::Complex;
using Spectrum = std::vector<Phasor>;
using problems::harmonic_tolerance, problems::HarmonicProblem, problems::HarmonicSpec;
using problems::reference_harmonic, problems::relative_error;
using test::throws;

constexpr HarmonicSpec uneven{.rows = 37, .shape = {.harmonics = 7, .samples = 13}, .entries_per_row = 5};

/// Enough coefficients for the operator to turn to cuBLAS.
constexpr HarmonicShape many{.harmonics = 67, .samples = 171};

/// Rows of the given lengths, whose columns are out of order and, in long rows, repeated.
HarmonicProblem with_row_lengths(const std::vector<SparseIndex>& lengths, HarmonicShape sizes) {
  std::vector<SparseIndex> offsets{0};
  for (const SparseIndex length : lengths) offsets.push_back(offsets.back() + length);
  std::vector<SparseIndex> columns(offsets.back());
  for (std::size_t k = 0; k < columns.size(); ++k)
    columns[k] = static_cast<SparseIndex>(k * 7919 % lengths.size());
  return {CsrPattern{offsets, columns}, sizes};
}

/// Starts from an output that shows whether it was written.
Spectrum product(Workspace& gpu, const HarmonicOperator& op, const HarmonicProblem& problem) {
  auto y = gpu.upload(Spectrum(op.rows() * op.shape().harmonics, std::numeric_limits<double>::quiet_NaN()));
  op.apply(gpu, gpu.upload(problem.x), y);
  return gpu.download(y);
}

double error(Workspace& gpu, const HarmonicOperator& op, const HarmonicProblem& problem) {
  return relative_error(product(gpu, op, problem), reference_harmonic(problem));
}

double error(Workspace& gpu, const HarmonicProblem& problem) {
  return error(gpu, problem.make_operator(gpu), problem);
}

/// What y should be after a call with `options`, if it held `old` throughout.
Spectrum expected_after(const HarmonicProblem& problem, Phasor old, const HarmonicOptions& options) {
  Spectrum y = reference_harmonic(problem);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const std::size_t harmonic = i % problem.shape.harmonics;
    if (harmonic < options.first || harmonic - options.first >= options.count) {
      y[i] = old;
    } else if (options.output == Output::add) {
      y[i] += old;
    }
  }
  return y;
}

TEST(HarmonicOnCpu, ItsSharesMakeUpTheReference) {
  const HarmonicProblem problem = with_row_lengths({3, 0, 200, 1, 9, 0, 0}, {.harmonics = 19, .samples = 11});
  for (const std::size_t parts : {1, 3, 16}) {
    Spectrum y(problem.rows() * problem.shape.harmonics, 9);
    for (std::size_t part = 0; part < parts; ++part) problems::cpu_harmonic(problem, y, part, parts);
    EXPECT_LT(relative_error(y, reference_harmonic(problem)), harmonic_tolerance);
  }
}

using HarmonicSmall = test::GpuTest;

TEST_F(HarmonicSmall, IsRightForAnyCountOfHarmonicsAndSamples) {
  for (const HarmonicShape sizes :
       {HarmonicShape{1, 1}, {3, 2}, {4, 32}, {15, 33}, {70, 5}, {2, 300}, many}) {
    HarmonicSpec spec = uneven;
    spec.shape = sizes;
    EXPECT_LT(error(gpu(), HarmonicProblem{spec}), harmonic_tolerance)
        << sizes.harmonics << ", " << sizes.samples;
  }
}

TEST_F(HarmonicSmall, IsRightWithMoreRowsThanMultiprocessors) {
  for (const HarmonicShape sizes : {HarmonicShape{1, 1}, {15, 33}, {9, 128}}) {
    const HarmonicProblem problem{{.rows = 301, .shape = sizes, .entries_per_row = 9}};
    EXPECT_LT(error(gpu(), problem), harmonic_tolerance) << sizes.samples;
  }
}

TEST_F(HarmonicSmall, RowsMayBeEmptyOrVeryLong) {
  for (const HarmonicShape sizes : {HarmonicShape{5, 35}, {2, 3}, many}) {
    EXPECT_LT(error(gpu(), with_row_lengths({0, 8, 9, 24, 25, 0, 64, 65, 1501, 1, 0}, sizes)),
              harmonic_tolerance)
        << sizes.samples;
  }
}

TEST_F(HarmonicSmall, NoRowsEntriesHarmonicsOrSamplesAreValid) {
  EXPECT_EQ(error(gpu(), with_row_lengths({}, uneven.shape)), 0);
  EXPECT_EQ(error(gpu(), with_row_lengths({0, 0}, uneven.shape)), 0);
  EXPECT_EQ(error(gpu(), with_row_lengths({1, 99}, {.harmonics = 0, .samples = 3})), 0);
  EXPECT_EQ(error(gpu(), with_row_lengths({1, 99}, {.harmonics = 3, .samples = 0})), 0);
}

TEST_F(HarmonicSmall, OverwritesOrAddsToTheChosenHarmonicsAlone) {
  constexpr Phasor old{2, -3};
  for (const HarmonicShape sizes : {uneven.shape, {7, 130}, many}) {
    const HarmonicProblem problem = with_row_lengths({3, 1, 0, 5, 2, 2, 9, 1, 4}, sizes);
    const HarmonicOperator op = problem.make_operator(gpu());
    for (const Output output : {Output::overwrite, Output::add}) {
      for (const auto options : {HarmonicOptions{output}, {output, 2}, {output, 1, 5}, {output, 7, 0}}) {
        Spectrum y(problem.rows() * sizes.harmonics, old);
        op.apply(gpu(), problem.x, y, options);
        EXPECT_LT(relative_error(y, expected_after(problem, old, options)), harmonic_tolerance)
            << sizes.harmonics << ", from " << options.first;
      }
    }
  }
}

TEST_F(HarmonicSmall, StartsAsZeroAndTakesNewNumbersFromHostOrDevice) {
  const HarmonicProblem first{uneven};
  const HarmonicProblem second{first.pattern(), uneven.shape, 2};
  HarmonicOperator op{gpu(), first.pattern(), uneven.shape};
  EXPECT_THAT(product(gpu(), op, first), testing::Each(Phasor{}));
  op.set_values(gpu(), first.g, first.c);
  op.set_coefficients(gpu(), first.m, first.w);
  EXPECT_LT(error(gpu(), op, first), harmonic_tolerance);
  op.set_values(gpu(), gpu().upload(second.g), gpu().upload(second.c));
  op.set_coefficients(gpu(), gpu().upload(second.m), gpu().upload(second.w));
  EXPECT_LT(error(gpu(), op, second), harmonic_tolerance);
}

TEST_F(HarmonicSmall, ABadPatternOrShapeIsRefused) {
  const auto making = [&](const std::vector<SparseIndex>& offsets, const std::vector<SparseIndex>& columns,
                          HarmonicShape sizes = uneven.shape) {
    return [=, this] { HarmonicOperator{gpu(), {offsets, columns}, sizes}; };
  };
  EXPECT_THAT(making({}, {0}), throws<InvalidArgument>("row_offsets must start at 0"));
  EXPECT_THAT(making({0, 2, 1}, {0}), throws<InvalidArgument>("falls"));
  EXPECT_THAT(making({0, 2}, {0}), throws<InvalidArgument>("ends at 2"));
  EXPECT_THAT(making({0, 1}, {1}), throws<InvalidArgument>("column index 1"));
  EXPECT_THAT(making({0, 1}, {-1}), throws<InvalidArgument>("column index -1"));
  EXPECT_THAT(making({0, 1}, {0}, {1, 2'000'000}), throws<InvalidArgument>("samples"));
  EXPECT_THAT(making({0, 1}, {0}, {std::size_t{1} << 62U, 4}), throws<InvalidArgument>("harmonics"));
}

TEST_F(HarmonicSmall, BadArgumentsAreRefusedAndChangeNothing) {
  const HarmonicProblem problem{uneven};
  HarmonicOperator op = problem.make_operator(gpu());
  Spectrum y(uneven.rows * uneven.shape.harmonics);
  auto device_y = gpu().allocate<Phasor>(y.size());
  const DeviceSpan<const double> not_on_device{problem.x.data(), problem.x.size()};
  const DeviceSpan<const double> inside_y{reinterpret_cast<const double*>(device_y.data()), problem.x.size()};
  EXPECT_THAT([&] { op.set_values(gpu(), problem.c, problem.x); }, throws<InvalidArgument>("c has"));
  EXPECT_THAT([&] { op.set_coefficients(gpu(), problem.w, problem.w); }, throws<InvalidArgument>("m has"));
  EXPECT_THAT([&] { op.apply(gpu(), problem.g, y); }, throws<InvalidArgument>("x has"));
  EXPECT_THAT([&] { op.apply(gpu(), problem.x, std::span{y}.first(1)); }, throws<InvalidArgument>("y has"));
  EXPECT_THAT([&] { op.apply(gpu(), problem.x, y, {.first = 8}); },
              throws<InvalidArgument>("first harmonic"));
  EXPECT_THAT(([&] { op.apply(gpu(), problem.x, y, {.first = 3, .count = 5}); }),
              throws<InvalidArgument>("count"));
  EXPECT_THAT([&] { op.apply(gpu(), not_on_device, device_y); }, throws<InvalidArgument>("not device"));
  EXPECT_THAT([&] { op.apply(gpu(), inside_y, device_y); }, throws<InvalidArgument>("overlaps"));
  EXPECT_LT(error(gpu(), op, problem), harmonic_tolerance);
}

using HarmonicLarge = test::GpuTest;
using HarmonicNeighbours = test::GpuTest;

TEST_F(HarmonicLarge, IsRightWithManyRowsOrThousandsOfSamples) {
  EXPECT_LT(error(gpu(), HarmonicProblem{{.rows = 3001, .shape = {9, 128}}}), harmonic_tolerance);
  EXPECT_LT(error(gpu(), HarmonicProblem{{.rows = 100'001, .shape = {2, 3}}}), harmonic_tolerance);
  EXPECT_LT(error(gpu(), HarmonicProblem{{.rows = 9, .shape = {5, 4096}}}), harmonic_tolerance);
}

TEST_F(HarmonicLarge, IsRightWithMoreProductsThanItStoresAtOnce) {
  const HarmonicProblem problem{{.rows = 9001, .shape = {2, 4096}, .entries_per_row = 2}};
  EXPECT_LT(error(gpu(), problem), harmonic_tolerance);
}

TEST_F(HarmonicLarge, IsRightWithMoreValuesThanTheCacheHolds) {
  for (const HarmonicShape sizes : {HarmonicShape{1, 64}, {1, 63}, {1, 513}}) {
    const HarmonicProblem problem{{.rows = gpu().device().l2_bytes / (100 * sizes.samples), .shape = sizes}};
    EXPECT_LT(error(gpu(), problem), harmonic_tolerance) << sizes.samples;
  }
}

TEST_F(HarmonicLarge, IsRightWithMoreOfXThanTheCacheHoldsWithOrWithoutALongRow) {
  constexpr HarmonicShape sizes{.harmonics = 1, .samples = 22};
  std::vector<SparseIndex> lengths(gpu().device().l2_bytes / (15 * sizes.samples));
  for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] = static_cast<SparseIndex>(row % 4);
  for (const SparseIndex longest : {11, 700}) {
    lengths[5] = longest;
    EXPECT_LT(error(gpu(), with_row_lengths(lengths, sizes)), harmonic_tolerance) << longest;
  }
}

TEST_F(HarmonicLarge, ArraysMayPassTwoToThe31Elements) {
  if (gpu().device().memory_bytes < 70'000'000'000) GTEST_SKIP() << "needs a card of 70 GB";
  std::vector<SparseIndex> counting((1 << 22) + 2);
  std::iota(counting.begin(), counting.end(), 0);
  const std::size_t rows = counting.size() - 1;
  for (const HarmonicShape sizes : {HarmonicShape{2, 512}, {1, 513}, {512, 1}}) {
    // The matrices are diagonal, so the last row is a problem of its own. All others are zero.
    HarmonicProblem last = with_row_lengths({1}, sizes);
    last.c = last.g;
    HarmonicOperator op{gpu(), CsrPattern{counting, std::span{counting}.first(rows)}, sizes};
    auto input = gpu().allocate<double>(rows * sizes.samples);
    auto y = gpu().allocate<Phasor>(rows * sizes.harmonics);
    const auto end_of_input = input.span().subspan(input.size() - sizes.samples);
    gpu().zero(input);
    gpu().upload(last.g, end_of_input);
    op.set_values(gpu(), input, input);
    op.set_coefficients(gpu(), last.m, last.w);
    gpu().upload(last.x, end_of_input);
    op.apply(gpu(), input, y);
    const Spectrum result = gpu().download(y.span().subspan(y.size() - sizes.harmonics));
    EXPECT_LT(relative_error(result, reference_harmonic(last)), harmonic_tolerance) << sizes.samples;
  }
}

TEST_F(HarmonicNeighbours, ThreadsMayComputeDifferentHarmonicsOfOneHostVector) {
  const HarmonicProblem problem{uneven};
  const HarmonicOperator op = problem.make_operator(gpu());
  const Spectrum whole = product(gpu(), op, problem);
  std::array workspaces{Workspace{gpu().domain()}, Workspace{gpu().domain()}};
  const std::array parts{HarmonicOptions{.count = 2}, HarmonicOptions{.first = 2}};
  for (int round = 0; round < 20; ++round) {
    Spectrum y(whole.size());
    test::together(2, [&](std::size_t i) { op.apply(workspaces.at(i), problem.x, y, parts.at(i)); });
    ASSERT_LT(relative_error(y, whole), harmonic_tolerance);
  }
}

TEST_F(HarmonicLarge, RepeatsBitForBit) {
  for (const HarmonicShape sizes : {HarmonicShape{6, 16}, many}) {
    const HarmonicProblem problem = with_row_lengths({5000, 7, 20'000, 30}, sizes);
    const Spectrum first = product(gpu(), problem.make_operator(gpu()), problem);
    for (int run = 0; run < 3; ++run)
      EXPECT_TRUE(product(gpu(), problem.make_operator(gpu()), problem) == first);
  }
}

TEST_F(HarmonicNeighbours, AnotherIsolatedContextRefusesItAndBothGoOn) {
  Workspace owner{Context{{.model = Model::isolated}}};
  Workspace other{Context{{.model = Model::isolated}}};
  const HarmonicProblem problem{uneven};
  HarmonicOperator op = problem.make_operator(owner);
  const auto naming_both =
      throws<WrongContext>("context " + std::to_string(owner.domain()->id()), other.domain()->name());
  EXPECT_THAT([&] { product(other, op, problem); }, naming_both);
  EXPECT_THAT([&] { op.set_values(other, problem.g, problem.c); }, naming_both);
  EXPECT_THAT([&] { op.set_coefficients(other, problem.m, problem.w); }, naming_both);
  EXPECT_LT(error(owner, op, problem), harmonic_tolerance);
  EXPECT_LT(error(other, problem), harmonic_tolerance);
}

using HarmonicModels = test::ModelTest;
ISOCTX_FOR_EACH_MODEL(HarmonicModels);

TEST_P(HarmonicModels, LongPinnedVectorsAreRightWhetherColumnsAreNearOrFar) {
  constexpr HarmonicOptions options{.output = Output::add, .first = 1};
  for (const std::size_t reach : {100, 60'000}) {
    const HarmonicProblem problem{{.rows = 60'001, .shape = {6, 9}, .entries_per_row = 2, .reach = reach}};
    auto x = gpu().allocate_pinned<double>(problem.x.size());
    auto y = gpu().allocate_pinned<Phasor>(problem.rows() * problem.shape.harmonics);
    std::ranges::copy(problem.x, x.begin());
    std::ranges::fill(y, 1);
    problem.make_operator(gpu()).apply(gpu(), x, y, options);
    EXPECT_LT(relative_error(y, expected_after(problem, 1, options)), harmonic_tolerance);
  }
}

TEST_P(HarmonicModels, WorkersApplyOneOperatorAtOnceThroughReadOnly) {
  const HarmonicProblem problem = with_row_lengths({4, 500, 0, 7, 90}, uneven.shape);
  const ReadOnly op{[&](Workspace& on) { return problem.make_operator(on); }};
  const auto worst_error = [&](double scale) {
    return [&, scale](Workspace& on) {
      HarmonicProblem own = problem;
      for (double& value : own.x) value *= scale;
      double worst = 0;
      for (int round = 0; round < 20; ++round) worst = std::max(worst, error(on, op.on(on), own));
      return worst;
    };
  };
  WorkerPool pool{{.threads = 2, .model = GetParam(), .settings = settings()}};
  std::array errors{pool.submit_to(0, worst_error(1)), pool.submit_to(1, worst_error(-5))};
  for (auto& worker : errors) EXPECT_LT(worker.get(), harmonic_tolerance);
}

}  // namespace
}  // namespace isoctx
