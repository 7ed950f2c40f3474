#include <algorithm>
#include <array>
#include <complex>
#include <filesystem>

#include "bench/runner.hpp"
#include "lapack/lapack.hpp"
#include "support/gpu_test.hpp"
#include "system/child.hpp"

namespace isoctx::bench {
namespace {

using Names = std::vector<std::string>;

Row fixed_row(Unit unit, double ours, double baseline) {
  return {.unit = unit, .measure = [=](Bench& /*bench*/) {
            return Outcome{.ours = {ours}, .baseline = {baseline}, .correct = true};
          }};
}

Suite drawing_suite(const std::string& name, std::vector<Row> rows = {}) {
  return {name, std::move(rows), [name](std::mt19937_64& random, auto /*matrices*/) {
            return Row{.id = name + ".sweep " + std::to_string(random())};
          }};
}

Names ids(const std::vector<Row>& rows) {
  Names names(rows.size());
  std::ranges::transform(rows, names.begin(), &Row::id);
  return names;
}

TEST(Runner, ARatioAboveOneIsBetterInEveryUnit) {
  Bench bench;
  Runner runner{bench};
  EXPECT_EQ(runner.score(fixed_row(Unit::seconds, 1, 4)).ratio, 4);
  EXPECT_EQ(runner.score(fixed_row(Unit::bytes, 1, 4)).ratio, 4);
  EXPECT_EQ(runner.score(fixed_row(Unit::per_second, 4, 1)).ratio, 4);
  EXPECT_EQ(runner.score(fixed_row(Unit::seconds, 0, 1)).correct, false);
}

TEST(Runner, ARowThatThrowsFailsWithItsMessage) {
  Bench bench;
  const auto score =
      Runner{bench}.score({.measure = [](Bench& /*bench*/) -> Outcome { throw Error{"cause"}; }});
  EXPECT_EQ(score.correct, false);
  EXPECT_EQ(score.note, "cause");
}

TEST(Runner, ARowThatNeedsAMatrixIsSkippedWithoutOne) {
  Row row = fixed_row(Unit::seconds, 1, 1);
  row.needs_matrix = true;
  Bench without;
  Bench with{{tools::Matrix{}}};
  EXPECT_EQ(Runner{without}.score(row).correct, std::nullopt);
  EXPECT_EQ(Runner{with}.score(row).correct, true);
}

TEST(Selection, APrefixMatchesWholePartsOfAnId) {
  const std::array all{drawing_suite("lu", {{"lu.4"}, {"lu.48"}}), drawing_suite("other", {{"other.a.b"}})};
  EXPECT_EQ(ids(select_rows(all, Names{})).size(), 3U);
  EXPECT_EQ(ids(select_rows(all, Names{"lu."})), (Names{"lu.4", "lu.48"}));
  EXPECT_EQ(ids(select_rows(all, Names{"other.a", "lu.4"})), (Names{"lu.4", "other.a.b"}));
  EXPECT_THAT([&] { (void)select_rows(all, Names{"lu", "typo"}); }, test::throws<InvalidArgument>("typo"));
}

TEST(Selection, ASeedFixesEachPointOfTheSweepWhateverIsSelected) {
  const std::array all{drawing_suite("a"), Suite{"none"}, drawing_suite("b")};
  const Names whole = ids(draw_rows(all, {}, {.seed = 7, .points = 4}, {}));
  ASSERT_EQ(whole.size(), 4U);
  EXPECT_EQ(ids(draw_rows(all, Names{"b"}, {.seed = 7, .points = 4}, {})), (Names{whole[1], whole[3]}));
  EXPECT_NE(ids(draw_rows(all, {}, {.seed = 8, .points = 4}, {})), whole);
}

TEST(Timing, EveryRunFollowsARestoreAndTheWarmUpIsExtra) {
  std::string calls;
  (void)time_on_host({.run = [&] { calls += 'x'; }, .restore = [&] { calls += 'r'; }, .effort = {2, 2}});
  EXPECT_EQ(calls, "rxrxrx");
}

using TimingOnGpu = test::GpuTest;

TEST_F(TimingOnGpu, AGraphIsReplayedOnRestoredInputAndAFailedCaptureLeavesTheStreamUsable) {
  auto from = gpu().allocate<int>(2);
  auto to = gpu().allocate<int>(2);
  int restores = 0;
  int calls = 0;
  const auto restore = [&] { gpu().upload(std::array{++restores, 0}, from); };
  const auto copy = [&] {
    if (++calls == 3) throw Error{"in the capture"};
    gpu().copy(from, to);
  };
  const Timed timed{.run = copy, .restore = restore, .effort = {1, 1}};
  EXPECT_THAT([&] { (void)time_stream_or_graph(gpu(), timed); }, test::throws<Error>("in the capture"));
  EXPECT_GT(time_stream_or_graph(gpu(), timed).seconds.median, 0);
  EXPECT_EQ(calls, 6);
  EXPECT_EQ(gpu().download(to)[0], 6);
}

TEST_F(TimingOnGpu, TheShareOfALimitNamesTheResourceThatWouldTakeLongest) {
  Bench bench;
  Runner runner{bench};
  for (const auto& [work, name] : {std::pair{Work{1e9, 1, 1}, "memory"}, std::pair{Work{1, 1e9, 1}, "FP64"},
                                   std::pair{Work{1e9, 1e9, 1e11}, "link"}}) {
    const auto score = runner.score({.measure = [&least = work](Bench& /*bench*/) {
      return Outcome{.ours = {1}, .baseline = {1}, .correct = true, .work = least};
    }});
    EXPECT_EQ(score.limit, name) << score.note;
  }
}

TEST(Lapack, SolvesInBothLayouts) {
  using Z = std::complex<double>;
  std::array<int, 2> pivots{};
  std::array<float, 4> a{0, 2, 4, 0};
  std::array<float, 2> b{8, 6};
  EXPECT_EQ(lapack::gesv<float>(a, pivots, b), 0);
  EXPECT_THAT(b, testing::ElementsAre(3, 2));

  std::array<Z, 4> rows{0, Z{0, 2}, 4, 0};
  std::array<Z, 2> x{Z{0, 8}, 4};
  EXPECT_EQ(lapack::getrf<Z>(rows, pivots), 0);
  lapack::getrs<Z>(lapack::Transpose::yes, rows, pivots, x);
  EXPECT_THAT(x, testing::ElementsAre(Z{1}, Z{4}));
}

TEST(Lapack, StartsNoThreadsAndUsesTheProcessorsVectorKernels) {
  const tools::Exit exit = tools::run_forked([] {
    std::vector<int> pivots(400);
    std::vector<double> a(pivots.size() * pivots.size(), 1);
    (void)lapack::getrf<double>(a, pivots);
    return std::to_string(std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {}));
  });
  EXPECT_EQ(exit.output.text(), "1");
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    EXPECT_THAT(lapack::description(), testing::ContainsRegex("^OpenBLAS [0-9.]+, (Haswell|Zen|SkylakeX)$"));
  }
#endif
}

}  // namespace
}  // namespace isoctx::bench
