// `isoctx run` on the programs beside this file.

#include <csignal>

#include "support/gpu_test.hpp"
#include "support/legacy_programs.hpp"

namespace isoctx::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Every scenario was right, and isoctx had nothing to say.
auto is_right() { return AllOf(ends(0, ": right"), says_nothing_of("isoctx")); }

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

class RunOnGpu : public GpuTest {
 protected:
  static constexpr std::array forms{"./static_runtime", "./shared_runtime", "./separate_compilation",
                                    "./per_thread_streams", "./loader ./libplugin.so"};
};

TEST_F(RunOnGpu, ThePromisesOfIsolationFailWithoutIt) {
  const Outcome plain = there("./static_runtime");
  for (const std::string name :
       {"start_fresh", "by_chevrons", "with_attributes", "cooperative_launch", "driver_launch",
        "on_the_device", "captured_graph", "built_graph", "are_own", "busy_neighbour", "own_thread_alone"}) {
    EXPECT_THAT(plain.output, HasSubstr(name + ": wrong"));
  }
  for (const std::string name : {"blocking_streams", "their_place", "every_own_stream"}) {
    EXPECT_THAT(plain.output, HasSubstr(name + ": right"));
  }
  EXPECT_THAT(there("./static_runtime three_threads_in_turn"), ends(1, "wrong"));
}

TEST_F(RunOnGpu, ChildProcessesInheritTheModel) {
  EXPECT_THAT(there("isoctx run --model light -- sh -c './static_runtime; exit $?'"), is_right());
}

TEST_F(RunOnGpu, MemoryEndsWithItsThreadInEveryBuildForm) {
  for (const std::string form : forms) {
    const std::string program = " -- " + form + " a_small_block_passes_on";
    EXPECT_THAT(there("isoctx run --model light" + program), ends(1, "--keep-memory")) << form;
    EXPECT_THAT(there("isoctx run --model light --keep-memory" + program), is_right()) << form;
  }
}

TEST_F(RunOnGpu, SixtyFourLightThreadsAreRight) {
  EXPECT_THAT(there("isoctx run --model light -- ./static_runtime sixty_four_threads"), is_right());
}

TEST_F(RunOnGpu, PartitionsAreDisjointUntilTheyRunOutWhichIsSaid) {
  EXPECT_THAT(there("isoctx run --model partitioned --sms 16 -- ./static_runtime multiprocessors"),
              ends(0, "16 and 16, 32 in all"));
  EXPECT_THAT(there("isoctx run --model partitioned -- ./static_runtime sixty_four_threads"),
              ends(0, "later threads share"));
}

TEST_F(RunOnGpu, AnOldRuntimeIsStopped) {
  EXPECT_THAT(there("./old_runtime"), ends(0));
  EXPECT_THAT(there("isoctx run -- ./old_runtime"), ends(1, "older than 12", "rebuild"));
}

TEST_F(RunOnGpu, VirtualGpusHaveTheirOwnGlobalsStreamsAndPeerCopies) {
  EXPECT_THAT(there("isoctx run --gpus 3 -- ./shared_runtime a_thread_for_each_gpu"), ends(0, "3 GPUs"));
  for (const std::string model : {"shared", "isolated", "light", "partitioned"}) {
    EXPECT_THAT(
        there("isoctx run --gpus 2 --model " + model + " -- ./shared_runtime one_thread_for_two_gpus"),
        is_right())
        << model;
  }
}

TEST_F(RunOnGpu, VirtualGpusRefuseTheStaticRuntime) {
  EXPECT_THAT(there("isoctx run --gpus 2 -- ./static_runtime a_thread_for_each_gpu"),
              ends(1, "-cudart shared"));
}

/// These read the free memory of the device, so nothing else may run on it.
class RunAlone : public RunOnGpu {};

TEST_F(RunAlone, EndedThreadsLeaveNoMemory) {
  EXPECT_THAT(there("isoctx run --model light -- ./static_runtime two_hundred_threads_in_turn"), is_right());
  EXPECT_THAT(there("isoctx run --model partitioned -- ./static_runtime two_hundred_threads_in_turn"),
              is_right());
  EXPECT_THAT(there("isoctx run -- ./static_runtime three_threads_in_turn"), is_right());
}

TEST_F(RunAlone, LightThreadsShareTheModulesOfLibraries) {
  EXPECT_THAT(there("isoctx run --model light -- ./libraries cost_of_cublas"), is_right());
}

class RunUnder : public RunOnGpu, public testing::WithParamInterface<Model> {
 protected:
  static Outcome run(const std::string& program, const std::string& options = "") {
    return there("isoctx run --model " + std::string{to_string(GetParam())} + " " + options + " -- " +
                 program);
  }
};

TEST_P(RunUnder, EveryBuildFormKeepsEveryPromise) {
  for (const std::string form : forms) EXPECT_THAT(run(form), is_right()) << form;
}

TEST_P(RunUnder, LibrariesKeepWorking) { EXPECT_THAT(run("./libraries"), is_right()); }

TEST_P(RunUnder, LibrariesThreadsOfEveryKindAreIsolated) {
  EXPECT_THAT(run("./libraries threads_of_every_kind"), is_right());
}

TEST_P(RunUnder, AProgramKeepsItsOwnContexts) {
  EXPECT_THAT(run("./static_runtime a_program_keeps_its_own_context"), is_right());
}

TEST_P(RunUnder, ExitIsQuietWhileThreadsEnd) {
  EXPECT_THAT(run("./static_runtime exit_while_threads_end"), is_right());
}

TEST_P(RunUnder, ManagedVariablesStopTheProgram) {
  EXPECT_THAT(run("./managed"), AllOf(ends(1, "__managed__", "cudaMallocManaged"), says_nothing_of("total")));
}

TEST_P(RunUnder, AnotherThreadsGraphStopsTheProgram) {
  for (const std::string solo :
       {"a_graph_passes_to_another_thread", "a_graph_becomes_part_of_another_threads"}) {
    EXPECT_THAT(run("./static_runtime " + solo), ends(1, "build the graph in the thread")) << solo;
  }
}

TEST_P(RunUnder, MemoryOfAnEndedThreadStopsTheProgramUnlessItIsKept) {
  for (const std::string solo :
       {"a_small_block_passes_on", "a_large_block_passes_on", "main_copies_from_an_ended_thread"}) {
    EXPECT_THAT(run("./static_runtime " + solo), ends(1, "--keep-memory")) << solo;
    EXPECT_THAT(run("./static_runtime " + solo, "--keep-memory"), is_right()) << solo;
  }
}

TEST_P(RunUnder, MemoryOfALivingThreadServesOthers) {
  EXPECT_THAT(run("./static_runtime a_worker_uses_mains_memory"), is_right());
}

TEST_P(RunUnder, EventsOfAnEndedThreadStopTheProgramUnlessTheyAreKept) {
  EXPECT_THAT(run("./static_runtime main_times_an_ended_thread"), ends(1, "an event", "--keep-memory"));
  EXPECT_THAT(run("./static_runtime main_times_an_ended_thread", "--keep-memory"), is_right());
}

TEST_P(RunUnder, MainsStreamServesAWorkerOrStopsTheProgram) {
  const Outcome outcome = run("./static_runtime a_worker_uses_mains_stream");
  EXPECT_THAT(outcome, GetParam() == Model::isolated ? ends(1, "use the light model") : ends(0, ": right"));
}

TEST_P(RunUnder, WhatMainSetIsReportedOrInherited) {
  const std::string by_copy = "./static_runtime main_fills_a_table_for_the_workers";
  EXPECT_THAT(run(by_copy), ends(0, "counter 8", "add --inherit 'step'"));
  EXPECT_THAT(run(by_copy, "--inherit step"), AllOf(is_right(), ends(0, "counter 12\ncounter 112\n")));

  const std::string by_kernel = "./separate_compilation a_kernel_of_main_fills_a_table";
  EXPECT_THAT(run("./static_runtime a_kernel_of_main_fills_a_table"), ends(1, "add --inherit 'counter'"));
  EXPECT_THAT(run(by_kernel, "--inherit counter --inherit absent"), ends(0, "'absent' names no variable"));
}

INSTANTIATE_TEST_SUITE_P(Models, RunUnder, testing::Values(Model::isolated, Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace isoctx::test
