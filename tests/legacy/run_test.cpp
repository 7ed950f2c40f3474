// `isoctx run` as a launcher. What it promises the programs is in promises_test.cpp.

#include <csignal>

#include "support/gpu_test.hpp"
#include "support/legacy_programs.hpp"

namespace isoctx::test {
namespace {

using testing::AllOf;

TEST(Run, PassesOnArgumentsStreamsAndStatus) {
  const Outcome outcome = there(R"(echo in | isoctx run -- sh -c 'cat; echo "$1" >&2; exit 7' - '--a  b')");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.output, "in\n--a  b\n");
}

TEST(Run, PassesOnSignals) { EXPECT_EQ(there("isoctx run -- sh -c 'kill -USR1 $$'").status, 128 + SIGUSR1); }

TEST(Run, KeepsTheUsersPreloadAndWhatRtldNextMeansToIt) {
  EXPECT_EQ(there("LD_PRELOAD=./libown_malloc.so isoctx run -- echo done").output,
            "wrapped\nwrapped\ndone\n");
}

TEST(Run, TakesItsDefaultFromTheModelVariableAndPassesItsChoiceOn) {
  EXPECT_THAT(there("ISOCTX_MODEL=light isoctx run -- env"), ends(0, "ISOCTX_RUN_MODEL=light"));
  EXPECT_THAT(there("isoctx run --model partitioned -- env"), ends(0, "\nISOCTX_MODEL=partitioned"));
  EXPECT_THAT(there("ISOCTX_MODEL=bad isoctx run -- true"), ends(2, "shared, isolated"));
}

TEST(Compare, TellsTheLaunchersRefusalsFromWrongResults) {
  EXPECT_THAT(there("isoctx compare -- ./statically_linked"), ends(2, "without -static"));
  EXPECT_THAT(there("isoctx compare --run-option=--bogus -- true"), ends(2, "--bogus"));
  EXPECT_THAT(there("isoctx compare --repeats 1 --run-option=--sms=16 -- true"),
              AllOf(ends(0), says_nothing_of("wrong")));
}

TEST(Run, TakesThePlaceOfAnOuterRun) {
  EXPECT_THAT(there("isoctx run --gpus 2 -- isoctx run --model light -- env"),
              AllOf(ends(0, "ISOCTX_RUN_MODEL=light", "libisoctx_legacy"), says_nothing_of("virtual_gpus")));
}

TEST(Run, RefusesBadUsageAndWhatItCannotPreloadInto) {
  EXPECT_THAT(there("isoctx run"), ends(2, "name the program"));
  EXPECT_THAT(there("isoctx run -- ./absent"), ends(2, "./absent"));
  EXPECT_THAT(there("isoctx run --model heavy -- true"), ends(2, "shared, isolated, light, partitioned"));
  EXPECT_THAT(there("isoctx run --sms 8 -- true"), ends(2, "partitioned"));
  EXPECT_THAT(there("isoctx run -- ./statically_linked"), ends(2, "without -static"));
}

using RunOnGpu = GpuTest;

TEST_F(RunOnGpu, AnOldRuntimeIsStopped) {
  EXPECT_THAT(there("./old_runtime"), ends(0));
  EXPECT_THAT(there("isoctx run -- ./old_runtime"), ends(1, "older than 12", "rebuild"));
}

TEST_F(RunOnGpu, VirtualGpusHaveTheirOwnGlobalsStreamsAndPeerCopies) {
  for (const std::string program : {"./scenarios.shared", "./scenarios.per_thread"}) {
    EXPECT_THAT(there("isoctx run --gpus 3 -- " + program + " a_thread_for_each_gpu"), ends(0, "3 GPUs"));
    for (const Model model : all_models) {
      const std::string run = "isoctx run --gpus 2 --model " + std::string{to_string(model)} + " -- ";
      EXPECT_THAT(there(run + program + " one_thread_for_two_gpus"), is_right()) << run << program;
    }
  }
}

TEST_F(RunOnGpu, VirtualGpusRefuseTheStaticRuntime) {
  EXPECT_THAT(there("isoctx run --gpus 2 -- ./scenarios.static a_thread_for_each_gpu"),
              ends(1, "-cudart shared"));
}

}  // namespace
}  // namespace isoctx::test
