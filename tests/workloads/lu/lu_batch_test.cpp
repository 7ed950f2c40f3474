#include <isoctx/lu_batch.hpp>
#include <isoctx/lu_status.hpp>
#include <limits>
#include <vector>

#include "support/gpu_test.hpp"

namespace isoctx {
namespace {

using test::throws;

constexpr std::size_t huge = std::numeric_limits<std::size_t>::max();

TEST(LuBatch, NeedsNoRoomAfterItsLastElement) {
  const LuBatch batch{{.order = 3, .right_hand_sides = 2, .lda = 5, .ldb = 4}, 10, {.a = 100}};
  EXPECT_EQ(batch.a_size(), 9 * 100 + 2 * 5 + 3);
  EXPECT_EQ(batch.b_size(), 9 * 12 + 2 * 4 + 2);
}

TEST(LuBatch, PlacesSystemsPastTwoToThe31) {
  const LuBatch batch{{.order = 100}, 1'000'000};
  EXPECT_EQ(batch[999'999].a_offset, 9'999'990'000);
}

TEST(LuBatch, KeepsMixedSystemsInTheCallersOrder) {
  const LuBatch batch{
      std::vector<LuShape>{{.order = 2},
                           {.order = 200, .right_hand_sides = 3, .layout = Layout::column_major},
                           {.order = 0},
                           {.order = 3}}};
  EXPECT_EQ(batch[1].shape, (LuShape{200, 3, Layout::column_major, 200, 200}));
  EXPECT_EQ(batch[3].shape, (LuShape{3, 1, Layout::row_major, 3, 1}));
  EXPECT_EQ(batch[3].a_offset, 40'004);
  EXPECT_EQ(batch[3].b_offset, 602);
  EXPECT_THAT([&] { return batch[4]; }, throws<InvalidArgument>("no system 4"));
}

TEST(LuBatch, RefusesRowsAndSystemsThatOverlap) {
  EXPECT_THAT([] { LuBatch({.order = 4, .lda = 3}, 1); }, throws<InvalidArgument>("lda", "not 3"));
  EXPECT_THAT([] { LuBatch({.order = 4, .layout = Layout::column_major, .ldb = 1}, 1); },
              throws<InvalidArgument>("ldb"));
  EXPECT_THAT([] { LuBatch({.order = 4}, 2, {.a = 15}); }, throws<InvalidArgument>("stride of a", "16"));
  EXPECT_THAT([] { LuBatch({.order = 4}, 2, {.b = 3}); }, throws<InvalidArgument>("stride of b"));
}

TEST(LuBatch, SolutionsMayInterleaveButNotOverlap) {
  const auto at = [](LuShape shape, std::size_t first, std::size_t second) {
    return LuBatch{
        std::vector<LuSystem>{{.shape = shape, .b_offset = first}, {.shape = shape, .b_offset = second}}};
  };
  EXPECT_EQ(at({.order = 4, .ldb = 2}, 1, 0).b_size(), 8);
  EXPECT_THAT([&] { at({.order = 4}, 0, 0); }, throws<InvalidArgument>("overlap", "b_offset"));
  EXPECT_THAT([&] { at({.order = 4}, 100, 97); }, throws<InvalidArgument>("element 100"));
  EXPECT_THAT([&] { at({.order = 4, .ldb = 2}, 0, 6); }, throws<InvalidArgument>("element 6"));
}

TEST(LuBatch, RefusesSizesThatOverflow) {
  EXPECT_THAT([] { LuBatch({.order = max_lu_order + 1}, 1); }, throws<InvalidArgument>("at most 65536"));
  EXPECT_THAT([] { LuBatch({.order = 2, .right_hand_sides = huge}, 1); }, throws<InvalidArgument>("at most"));
  EXPECT_THAT([] { LuBatch({.order = 2, .lda = huge}, 1); }, throws<InvalidArgument>("lda"));
  EXPECT_THAT([] { LuBatch({.order = 2}, huge / 4 + 2); }, throws<InvalidArgument>("address"));
  const std::vector<LuSystem> far{{.shape = {.order = 2}, .a_offset = huge - 1}};
  EXPECT_THAT([&] { LuBatch{far}; }, throws<InvalidArgument>("address"));
}

TEST(LuStatus, ThrowsWithThePivotWhenChecked) {
  EXPECT_NO_THROW(check(LuStatus{}));
  EXPECT_THAT([] { check(LuStatus(LuFault::singular, 7)); }, throws<LuError>("singular", "pivot 7"));
  EXPECT_THAT([] { check(LuStatus(LuFault::not_finite, 2)); }, throws<LuError>("NaN", "pivot 2"));
}

}  // namespace
}  // namespace isoctx
