#include "command/compare/experiment.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "scratch.hpp"
#include "system/child.hpp"

namespace isoctx::tools {
namespace {

using testing::HasSubstr;

/// Right if each piece was done once since the results were cleared.
class CountingJob : public Job {
 public:
  /// `before(round)` runs ahead of piece 0, and says whether to do it.
  explicit CountingJob(std::function<bool(int)> before) : before_{std::move(before)} {}

  [[nodiscard]] Description describe() const override { return {.pieces = 7, .items = 70}; }
  void clear_results() override { done_.assign(7, 0); }
  void on_gpu(Workspace& /*gpu*/, std::size_t piece) override { on_cpu(piece); }
  void on_cpu(std::size_t piece) override {
    if (piece != 0 || before_(round_++)) ++done_[piece];
  }
  [[nodiscard]] Check check_results() const override {
    return {.correct = std::ranges::count(done_, 1) == 7};
  }

 private:
  std::function<bool(int)> before_;
  std::vector<int> done_;
  int round_ = 0;
};

Cell count_on_cpu(std::size_t threads, std::function<bool(int)> before,
                  const Method& method = {.repeats = 3}) {
  CountingJob job{std::move(before)};
  return measure_job("count", job, std::nullopt, threads, method);
}

TEST(JobCell, ThreadsShareTheSameWorkHoweverManyTheyAre) {
  for (const std::size_t threads : {1, 3, 16}) {
    const Cell cell = count_on_cpu(threads, [](int /*round*/) { return true; });
    EXPECT_EQ(cell.correct, true) << cell.note;
    EXPECT_EQ(cell.items, 70);
    EXPECT_GT(cell.seconds, 0);
  }
}

TEST(JobCell, WorkLeftOutInTheFirstOrLastRoundIsCaught) {
  for (const int lazy : {0, 3}) {
    EXPECT_EQ(count_on_cpu(2, [&](int round) { return round != lazy; }).correct, false) << lazy;
  }
}

TEST(JobCell, ACrashOrAHangFailsThatCellAlone) {
  const Cell crashed = count_on_cpu(1, [](int /*round*/) { return std::raise(SIGKILL) == 0; });
  EXPECT_EQ(crashed.correct, false);
  EXPECT_EQ(crashed.note, "killed by SIGKILL");
  EXPECT_EQ(count_on_cpu(1, [](int /*round*/) { return pause() == 0; }, {.timeout_seconds = 0.1}).note,
            "timed out");
}

/// Its launcher logs the model, and passes it to the program as $MODEL.
class ProgramCells : public testing::Test {
 protected:
  std::vector<Cell> measure(const std::string& script, const Method& method,
                            const std::optional<Capture>& input = {}) {
    const std::string launcher =
        scratch_.write("launcher", "#!/bin/sh\nexport MODEL=$3\nprintf '%s ' $3 >>" + scratch_.path("log") +
                                       "\nshift 4\nexec \"$@\"\n");
    std::filesystem::permissions(launcher, std::filesystem::perms::owner_all);
    return measure_program({launcher, {"sh", "-c", script}, {Model::shared, Model::light}, false, input},
                           method);
  }

  [[nodiscard]] std::string log() const { return scratch_.read("log"); }

 private:
  test::Scratch scratch_;
};

TEST_F(ProgramCells, RepeatsAreInterleavedAfterAWarmUp) {
  const auto cells = measure("echo 'a b'", {.repeats = 2});
  EXPECT_EQ(log(), "shared light light shared shared light ");
  EXPECT_EQ(cells[0].correct, true);
  EXPECT_EQ(cells[0].problem, R"(sh -c 'echo '\''a b'\''')");
}

TEST_F(ProgramCells, TheExitStatusDecidesWhichModelIsRight) {
  const auto cells = measure("test $MODEL = light || { echo corrupt >&2; exit 7; }", {.repeats = 1});
  EXPECT_EQ(cells[0].correct, false);
  EXPECT_EQ(cells[0].note, "2 of 2 runs went wrong (exit status 7: corrupt)");
  EXPECT_EQ(cells[1].spread, std::nullopt) << "one timed run has none";
  EXPECT_EQ(cells[1].correct, true);
}

TEST_F(ProgramCells, TheCheckJudgesTheOutput) {
  const auto cells = measure("echo $MODEL", {.repeats = 1, .check = "grep -q light"});
  EXPECT_THAT(cells[0].note, HasSubstr("--check: exit status 1"));
  EXPECT_EQ(cells[1].correct, true);
}

TEST_F(ProgramCells, EveryRunReadsAllOfTheInput) {
  const auto cells =
      measure("cat", {.repeats = 2, .check = "grep -qx given"}, run_program({"echo", "given"}).output);
  EXPECT_THAT(cells, testing::Each(testing::Field(&Cell::correct, true)));
}

TEST_F(ProgramCells, AModelThatHangsIsNotTriedAgain) {
  const auto cells = measure("test $MODEL = light || sleep 100", {.repeats = 2, .timeout_seconds = 1});
  EXPECT_EQ(log(), "shared light light light ");
  EXPECT_THAT(cells[0].note, HasSubstr("timed out"));
  EXPECT_EQ(cells[0].seconds, std::nullopt);
}

}  // namespace
}  // namespace isoctx::tools
