#include "problems/lu.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <isoctx/lu.hpp>
#include <limits>
#include <vector>

#include "problems/error.hpp"
#include "support/gpu_test.hpp"
#include "support/threads.hpp"

namespace isoctx {
namespace {

using problems::Conditioning;
using problems::LuProblem;
using test::throws;
using ::testing::Each;

/// One for each kernel and tiling.
constexpr std::array<std::size_t, 12> sample_orders{3, 7, 11, 16, 23, 32, 45, 64, 77, 96, 127, 131};

/// Every order in both layouts, with and without gaps.
LuBatch assorted(std::span<const std::size_t> orders, std::size_t columns) {
  std::vector<LuShape> shapes;
  for (const std::size_t n : orders) {
    shapes.push_back({n, columns, Layout::row_major});
    shapes.push_back({n, columns, Layout::column_major, n + 1, n + 2});
    if (n < 100) shapes.push_back({n, columns, Layout::row_major, n + 4, columns + 1});
  }
  return LuBatch{shapes};
}

template <class T>
void expect_solved(const LuProblem<T>& problem, const std::vector<T>& x) {
  for (std::size_t i = 0; i < problem.batch.size(); ++i) {
    const LuShape shape = problem.batch[i].shape;
    ASSERT_TRUE(problem.solved_by(x, i))
        << "system " << i << " of order " << shape.order << " with " << shape.right_hand_sides
        << " right-hand sides has a backward error of " << problem.backward_error(x, i);
  }
}

/// The solutions of a problem that has no faulty system.
template <class T>
std::vector<T> solve(Workspace& gpu, const LuProblem<T>& problem) {
  std::vector<T> x(problem.b.size());
  EXPECT_THAT(lu_solve(gpu, problem.batch, problem.a, problem.b, x), Each(LuStatus{}));
  return x;
}

template <class T>
void expect_solves(Workspace& gpu, const LuBatch& batch) {
  const LuProblem<T> problem{batch, batch.size()};
  expect_solved(problem, solve(gpu, problem));
}

/// Runs `test.template operator()<T>()` for each LuScalar.
void for_each_type(const auto& test) {
  const auto run = [&]<class T>(const char* name, T /*zero*/) {
    SCOPED_TRACE(name);
    test.template operator()<T>();
  };
  run("float", float{});
  run("double", double{});
  run("complex float", std::complex<float>{});
  run("complex double", std::complex<double>{});
}

using LuSmall = test::GpuTest;
using Lu = test::GpuTest;
using LuUnderModel = test::ModelTest;

TEST_F(LuSmall, EveryTilingSolvesWithAndWithoutKeptFactors) {
  std::vector<LuShape> shapes{{16, 2}, {16, 1, Layout::column_major}, {32, 1}};
  for (const std::size_t n : {3, 7, 17, 33, 49, 65, 97, 129}) shapes.push_back({n, n < 90 ? 1 + n % 3 : 1});
  for_each_type([&]<class T> {
    const LuProblem<T> problem{LuBatch{shapes}, 1};
    expect_solved(problem, solve(gpu(), problem));
    std::vector<T> x(problem.b.size());
    LuFactors{gpu(), problem.batch, problem.a}.solve(gpu(), problem.b, x);
    expect_solved(problem, x);
  });
}

TEST_F(Lu, SolvesMixedShapesInOneCall) {
  for_each_type([&]<class T> {
    for (const std::size_t columns : {1, 5}) expect_solves<T>(gpu(), assorted(sample_orders, columns));
  });
}

TEST_F(Lu, SolvesBatchesThatFillTheDevice) {
  for_each_type([&]<class T> {
    for (const std::size_t columns : {1, 7}) {
      expect_solves<T>(gpu(), LuBatch{{.order = 5, .right_hand_sides = columns}, 10'001});
      expect_solves<T>(gpu(), LuBatch{{35, columns, Layout::column_major}, 601});
    }
  });
  expect_solves<double>(gpu(), LuBatch{{.order = 161}, 101});
}

TEST_F(Lu, KeptFactorsSolveLaterRightHandSides) {
  for_each_type([&]<class T> {
    LuProblem<T> problem{assorted(sample_orders, 5), 1};
    const LuFactors factors{gpu(), problem.batch, problem.a};
    EXPECT_THAT(gpu().download(factors.status()), Each(LuStatus{}));
    for (const std::uint64_t seed : {2, 3}) {
      problem.b = LuProblem<T>{problem.batch, seed}.b;
      std::vector<T> x(problem.b.size());
      factors.solve(gpu(), problem.b, x);
      expect_solved(problem, x);
    }
  });
}

TEST_F(Lu, SolvesSystemsWhosePanelsAreTooTallForSharedMemoryOrRegisters) {
  expect_solves<std::complex<double>>(gpu(), LuBatch{{.order = 431}, 1});
  expect_solves<double>(gpu(), LuBatch{{.order = 1031}, 2});
}

TEST_F(Lu, SolvesEveryOrderUpTo140) {
  for_each_type([&]<class T> {
    for (std::size_t n = 1; n <= 140; ++n) {
      const Layout layout = n % 3 == 0 ? Layout::column_major : Layout::row_major;
      expect_solves<T>(gpu(), LuBatch{{.order = n, .layout = layout}, n <= 32 ? 67U : 3U});
    }
  });
}

TEST_F(Lu, SolvesLargeSystems) {
  for_each_type(
      [&]<class T> { expect_solves<T>(gpu(), assorted(std::array<std::size_t, 3>{193, 256, 333}, 2)); });
  expect_solves<float>(gpu(), LuBatch{{.order = 2101}, 1});
}

TEST_F(Lu, AgreesWithLapack) {
  const LuProblem<double> problem{LuBatch{{.order = 37, .right_hand_sides = 33}, 20}, 1};
  EXPECT_LT(problems::relative_error(solve(gpu(), problem), problem.reference()), 1e-10);
}

TEST_F(Lu, BackwardErrorIsNearLapacksOnHardSystems) {
  for_each_type([&]<class T> {
    for (const auto conditioning :
         {Conditioning::random, Conditioning::badly_scaled, Conditioning::nearly_singular}) {
      for (const std::size_t n : {8, 31, 90, 200}) {
        const LuProblem<T> problem{LuBatch{{.order = n}, 8}, n, conditioning};
        const double lapack = problem.backward_error(problem.reference());
        ASSERT_TRUE(std::isfinite(lapack));
        EXPECT_LE(problem.backward_error(solve(gpu(), problem)), 4 * lapack + 0.25)
            << "order " << n << ", conditioning " << static_cast<int>(conditioning);
      }
    }
  });
}

TEST_F(Lu, SolvesAtBothEndsOfTheExponentRange) {
  for_each_type([&]<class T> {
    using Limits = std::numeric_limits<decltype(std::real(T{}))>;
    for (const auto scale : {Limits::min() / Limits::epsilon(), Limits::max() / 1e6F}) {
      LuProblem<T> problem{assorted(sample_orders, 1), 1};
      for (T& value : problem.a) value *= scale;
      for (T& value : problem.b) value *= scale;
      expect_solved(problem, solve(gpu(), problem));
    }
  });
}

TEST_F(Lu, FactorsMultiplyToThePermutedMatrixWithNoMultiplierAboveOne) {
  LuProblem<double> problem{assorted(sample_orders, 1), 1};
  const LuFactors factors{gpu(), problem.batch, gpu().upload(problem.a)};
  for (std::size_t system = 0; system < problem.batch.size(); ++system) {
    const auto [lu, rows] = factors.download(gpu(), system);
    const std::size_t n = rows.size();
    ASSERT_EQ(n, problem.batch[system].shape.order);
    double error = 0;
    double multiplier = 0;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < n; ++j) {
        double product = i <= j ? lu[i * n + j] : 0;
        for (std::size_t k = 0; k < std::min(i, j + 1); ++k) product += lu[i * n + k] * lu[k * n + j];
        error += std::abs(product - problem.element(system, rows[i], j));
        multiplier = std::max(multiplier, j < i ? std::abs(lu[i * n + j]) : 0);
      }
    }
    EXPECT_LT(error, 1e-14 * static_cast<double>(n * n)) << "order " << n;
    EXPECT_LT(multiplier, 1.0002) << "order " << n;
  }
}

TEST_F(Lu, NamesTheFailingPivotOfEachFaultySystemAlone) {
  for_each_type([&]<class T> {
    using Limits = std::numeric_limits<decltype(std::real(T{}))>;
    for (const std::size_t n : sample_orders) {
      LuProblem<T> problem{LuBatch{{.order = n, .right_hand_sides = 1 + n % 2}, 6}, n};
      for (std::size_t i = 0; i < n; ++i) {
        problem.element(1, i, n / 2) = problem.element(1, i, n - 1) = 0;
        problem.element(4, 0, i) = 0;
      }
      problem.element(2, n - 1, n - 2) = Limits::quiet_NaN();
      problem.element(3, 1, 0) = Limits::infinity();
      std::vector<T> x(problem.b.size());
      const auto at = [](LuFault fault, std::size_t pivot) {
        return LuStatus{fault, static_cast<int>(pivot)};
      };
      const std::vector expected{LuStatus{},
                                 at(LuFault::singular, n / 2),
                                 at(LuFault::not_finite, n - 2),
                                 at(LuFault::not_finite, 0),
                                 at(LuFault::singular, n - 1),
                                 LuStatus{}};
      EXPECT_EQ(lu_solve(gpu(), problem.batch, problem.a, problem.b, x), expected) << "order " << n;
      EXPECT_EQ(gpu().download(LuFactors{gpu(), problem.batch, problem.a}.status()), expected)
          << "order " << n;
      EXPECT_TRUE(problem.solved_by(x, 0) && problem.solved_by(x, 5)) << "order " << n;
    }
  });
}

TEST_F(Lu, LeavesTheMatricesAndTheGapsOfTheSolutionsAlone) {
  for (const std::size_t columns : {1, 3}) {
    const LuProblem<double> problem{assorted(sample_orders, columns), 1};
    const auto a = gpu().upload(problem.a);
    auto x = gpu().upload(std::vector(problem.b.size(), 7.0));
    auto status = gpu().allocate<LuStatus>(problem.batch.size());
    lu_solve(gpu(), problem.batch, a, gpu().upload(problem.b), x, status);
    EXPECT_EQ(std::memcmp(gpu().download(a).data(), problem.a.data(), a.size_bytes()), 0);
    const auto gaps = std::ranges::count_if(problem.b, [](double value) { return std::isnan(value); });
    EXPECT_EQ(std::ranges::count(gpu().download(x), 7.0), gaps);
    EXPECT_EQ(std::ranges::count(solve(gpu(), problem), 0.0), gaps);
  }
}

TEST_F(Lu, GivesTheSameBitsEveryTime) {
  const LuProblem<double> problem{assorted(sample_orders, 1), 1};
  EXPECT_EQ(solve(gpu(), problem), solve(gpu(), problem));
}

TEST_F(Lu, SolvesMoreSystemsThanItsScratchMemoryHolds) {
  constexpr std::size_t n = 129;
  const LuProblem<double> one{LuBatch{{.order = n}, 1}, 1};
  const std::vector<double> expected = solve(gpu(), one);
  std::vector<LuSystem> systems(gpu().device().memory_bytes / 30 / sizeof(double) / (n * n), {{.order = n}});
  std::vector<double> x;
  for (LuSystem& system : systems) {  // They share the matrix.
    system.b_offset = x.size();
    x.insert(x.end(), one.b.begin(), one.b.end());
  }
  EXPECT_THAT(lu_solve(gpu(), LuBatch{systems}, one.a, x, x), Each(LuStatus{}));
  for (const LuSystem& system : systems)
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), &x[system.b_offset]));
}

TEST_F(Lu, ReachesSystemsPastTwoToThe31Elements) {
  constexpr std::size_t far = (std::size_t{1} << 31U) + 4;
  if (gpu().device().memory_bytes < 2 * far * sizeof(float)) GTEST_SKIP() << "needs 16 GiB of device memory";
  auto a = gpu().allocate<float>(far + 20'000);
  for (const std::size_t n : {5, 130}) {
    const LuProblem<float> problem{LuBatch{{.order = n}, 2}, 1};
    for (const std::size_t i : {0, 1}) gpu().upload(problem.matrix(i), a.span().subspan(i * far, n * n));
    auto x = gpu().upload(problem.b);
    auto status = gpu().allocate<LuStatus>(2);
    lu_solve(gpu(), LuBatch{{.order = n}, 2, {.a = far}}, a, x, x, status);
    expect_solved(problem, gpu().download(x));
  }
}

TEST_F(LuSmall, AcceptsEmptyInput) {
  expect_solves<double>(gpu(), LuBatch{{.order = 5}, 0});
  expect_solves<double>(gpu(), LuBatch{{.order = 0}, 3});
  expect_solves<double>(gpu(), LuBatch{{.order = 0, .right_hand_sides = 65'536}, 3});
  expect_solves<double>(gpu(), LuBatch{std::vector<LuShape>{{0, 2}, {3, 0}, {3, 1}, {50, 0}, {130, 0}}});
  const LuFactors none{gpu(), LuBatch{{.order = 0}, 2}, std::vector<double>{}};
  none.solve(gpu(), std::span<const double>{}, std::span<double>{});
  EXPECT_THAT(none.download(gpu(), 1).lu, ::testing::IsEmpty());
}

TEST_F(Lu, RefusesArraysThatAKernelWouldFaultOn) {
  using Complex = std::complex<double>;
  const LuBatch batch{{.order = 2}, 3};
  auto all = gpu().allocate<Complex>(13);
  auto status = gpu().allocate<LuStatus>(3);
  std::vector<Complex> host(12);
  const auto refused = [&](DeviceSpan<Complex> a, DeviceSpan<Complex> b, DeviceSpan<Complex> x,
                           std::size_t statuses) {
    return [=, this, &status] { lu_solve(gpu(), batch, a, b, x, status.span().subspan(0, statuses)); };
  };
  EXPECT_THAT(refused(all.span().subspan(2), all, all, 3), throws<InvalidArgument>("a has 11", "needs 12"));
  EXPECT_THAT(refused(all, all.span().subspan(8), all, 3), throws<InvalidArgument>("b has 5"));
  EXPECT_THAT(refused(all, all, all.span().subspan(8), 3), throws<InvalidArgument>("x has 5"));
  EXPECT_THAT(refused(all, all, all, 2), throws<InvalidArgument>("status has 2"));
  EXPECT_THAT(refused({host.data(), host.size()}, all, all, 3), throws<InvalidArgument>("a is not device"));
  auto* shifted = reinterpret_cast<Complex*>(reinterpret_cast<double*>(all.data()) + 1);
  EXPECT_THAT(refused({shifted, 12}, all, all, 3), throws<InvalidArgument>("a is not aligned"));
  EXPECT_THAT([&] { return lu_solve(gpu(), batch, std::span{host}.first(11), host, host); },
              throws<InvalidArgument>("a has 11"));
  EXPECT_THAT(refused(all, all, all, 3), throws<InvalidArgument>("overlaps"));
  const std::span<Complex> on_device{all.data(), all.size()};
  EXPECT_THAT([&] { return lu_solve(gpu(), batch, on_device, host, host); },
              throws<InvalidArgument>("device memory"));
  EXPECT_THAT([&] { return lu_solve(gpu(), batch, host, host, on_device); },
              throws<InvalidArgument>("device memory"));
}

TEST_P(LuUnderModel, ThreadsMaySolveForDifferentColumnsOfOneHostArray) {
  const LuBatch column{{.order = 2, .ldb = 2}, 1};
  const std::vector<double> a{2, 0, 0, 2};
  const std::vector<double> b{2, 4, 6, 8};
  std::array workspaces{Workspace{gpu().domain()}, Workspace{gpu().domain()}};
  for (int round = 0; round < 50; ++round) {
    std::vector<double> x(4);
    test::together(2, [&](std::size_t i) {
      std::ignore = lu_solve(workspaces.at(i), column, a, std::span{b}.subspan(i), std::span{x}.subspan(i));
    });
    ASSERT_THAT(x, testing::ElementsAre(1, 2, 3, 4));
  }
}

TEST_F(Lu, RefusesFactorsOfAnIsolatedContext) {
  const LuProblem<double> problem{LuBatch{{.order = 4}, 1}, 1};
  Workspace other{Context{{.model = Model::isolated}}};
  const LuFactors factors{other, problem.batch, problem.a};
  auto x = gpu().upload(problem.b);
  EXPECT_THAT([&] { factors.solve(gpu(), x, x); }, throws<WrongContext>("the factors"));
}

TEST_P(LuUnderModel, SolvesInPlaceOnTheDeviceWithAndWithoutKeptFactors) {
  for (const std::size_t columns : {1, 6}) {
    const LuProblem<double> problem{assorted(std::array<std::size_t, 4>{5, 32, 100, 260}, columns), 1};
    const auto a = gpu().upload(problem.a);
    auto x = gpu().upload(problem.b);
    auto status = gpu().allocate<LuStatus>(problem.batch.size());
    lu_solve(gpu(), problem.batch, a, x, x, status);
    expect_solved(problem, gpu().download(x));

    gpu().upload(problem.b, x);
    LuFactors{gpu(), problem.batch, a}.solve(gpu(), x, x);
    expect_solved(problem, gpu().download(x));
  }
}

ISOCTX_FOR_EACH_MODEL(LuUnderModel);

}  // namespace
}  // namespace isoctx
