#include <isoctx/lu.h>

#include <array>
#include <complex>
#include <vector>

#include "support/gpu_test.hpp"

namespace isoctx::test {
namespace {

class CSolve : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    isoctx_context* context = nullptr;
    ASSERT_EQ(isoctx_context_create(nullptr, &context), ISOCTX_OK);
    ASSERT_EQ(isoctx_workspace_create(context, &workspace), ISOCTX_OK);
    isoctx_context_destroy(context);
  }

  void TearDown() override {
    isoctx_workspace_destroy(workspace);
    GpuTest::TearDown();
  }

  /// Solves a system with gaps between its rows, or columns, on the host and on the device.
  template <class T>
  void expect_solved(int scalar, T unit) {
    for (const int layout : {ISOCTX_ROW_MAJOR, ISOCTX_COLUMN_MAJOR}) {
      const isoctx_lu_shape shape{
          .scalar = scalar, .layout = layout, .order = 2, .right_hand_sides = 1, .lda = 3};
      const std::vector<T> a{0, 2, 99, 4, 0};
      const std::vector<T> b{T{8} * unit, T{16}};
      const auto expected =
          layout == ISOCTX_ROW_MAJOR ? std::vector<T>{4, T{4} * unit} : std::vector<T>{8, T{2} * unit};

      std::vector<T> x(2);
      EXPECT_EQ(isoctx_lu_solve(workspace, &shape, 1, a.data(), b.data(), x.data(), nullptr), ISOCTX_OK);
      EXPECT_EQ(x, expected);

      const auto matrix = gpu().upload(a);
      auto vector = gpu().upload(b);
      auto status = gpu().allocate<isoctx_lu_status>(1);
      gpu().synchronize();
      EXPECT_EQ(isoctx_lu_solve_device(workspace, &shape, 1, matrix.data(), vector.data(), vector.data(),
                                       status.data()),
                ISOCTX_OK);
      EXPECT_EQ(isoctx_workspace_synchronize(workspace), ISOCTX_OK);
      EXPECT_EQ(gpu().download(vector), expected);
    }
  }

  isoctx_workspace* workspace = nullptr;
  static constexpr isoctx_lu_shape scalars{.scalar = ISOCTX_DOUBLE, .order = 1, .right_hand_sides = 1};
};

TEST_F(CSolve, IsRightForEachTypeAndLayout) {
  expect_solved<float>(ISOCTX_FLOAT, -1);
  expect_solved<double>(ISOCTX_DOUBLE, -1);
  expect_solved<std::complex<float>>(ISOCTX_COMPLEX_FLOAT, {0, 1});
  expect_solved<std::complex<double>>(ISOCTX_COMPLEX_DOUBLE, {0, 1});
}

TEST_F(CSolve, NamesASingularSystemAndSolvesTheRest) {
  const std::array a{2.0, 0.0, 4.0};
  std::array x{8.0, 8.0, 8.0};
  std::array<isoctx_lu_status, 3> status{};
  EXPECT_EQ(isoctx_lu_solve(workspace, &scalars, 3, a.data(), x.data(), x.data(), status.data()),
            ISOCTX_UNSOLVED);
  EXPECT_THAT(isoctx_last_error(), testing::HasSubstr("system 1: the matrix is singular"));
  EXPECT_EQ(status[1].fault, ISOCTX_LU_SINGULAR);
  EXPECT_EQ(status[2].fault, ISOCTX_LU_SOLVED);
  EXPECT_THAT(x, testing::ElementsAre(4, testing::_, 2));
}

TEST_F(CSolve, TakesAnEmptyBatchAndRefusesBadInputByName) {
  double x = 1;
  const auto refused = [](isoctx_status status) {
    return status == ISOCTX_INVALID_ARGUMENT ? isoctx_last_error() : "";
  };
  const auto with = [&](isoctx_lu_shape shape) {
    return refused(isoctx_lu_solve(workspace, &shape, 1, &x, &x, &x, nullptr));
  };
  using testing::HasSubstr;
  EXPECT_EQ(isoctx_lu_solve(workspace, &scalars, 0, nullptr, nullptr, nullptr, nullptr), ISOCTX_OK);
  EXPECT_THAT(with({.order = 1, .right_hand_sides = 1}), HasSubstr("isoctx_scalar"));
  EXPECT_THAT(with({.scalar = ISOCTX_DOUBLE, .layout = 2}), HasSubstr("isoctx_layout"));
  EXPECT_THAT(with({.scalar = ISOCTX_DOUBLE, .order = 1}), HasSubstr("right-hand side"));
  EXPECT_THAT(refused(isoctx_lu_solve(workspace, &scalars, 1, nullptr, &x, &x, nullptr)),
              HasSubstr("is null"));
  isoctx_lu_status status{};
  EXPECT_THAT(refused(isoctx_lu_solve_device(workspace, &scalars, 1, &x, &x, &x, &status)),
              HasSubstr("not device"));
}

}  // namespace
}  // namespace isoctx::test
