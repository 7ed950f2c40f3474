// What `isoctx run` promises a program, under each model and in each form that it may be built in.

#include <csignal>
#include <future>

#include "support/gpu_test.hpp"
#include "support/legacy_programs.hpp"

namespace isoctx::test {
namespace {

using testing::AllOf;
using testing::Each;

struct Invocation {
  std::string program = "scenarios";
  std::string solo;  ///< Empty for all of the program's duets.
  std::string options;
  /// Deferred for those that read the free memory of the device, on which nothing else may then run.
  std::launch start = std::launch::async;
};

/// The outcome of each build form, which it names first.
std::vector<Outcome> in_every_form(const std::string& launcher, const Invocation& invocation) {
  const auto start = [&](const std::string& loader, const std::string& form) {
    const std::string command = launcher + loader + "./" + invocation.program + form + " " + invocation.solo;
    return std::async(invocation.start, there, "echo " + form + "; " + command);
  };
  std::array runs{start("", ".static"), start("", ".shared"), start("", ".rdc"), start("", ".per_thread"),
                  start("./loader ", ".so")};
  std::vector<Outcome> outcomes(runs.size());
  std::ranges::transform(runs, outcomes.begin(), &std::future<Outcome>::get);
  return outcomes;
}

std::string launcher(Model model, const std::string& options = "") {
  return "isoctx run --model " + std::string{to_string(model)} + " " + options + " -- ";
}

std::vector<Outcome> under(Model model, const Invocation& invocation) {
  return in_every_form(launcher(model, invocation.options), invocation);
}

using Promises = GpuTest;

TEST_F(Promises, OfIsolationFailWithoutIt) {
  auto plain = in_every_form("", {});
  // A reset under another thread may crash a form before it has said anything.
  std::erase_if(plain, [](const Outcome& outcome) { return outcome.status == 128 + SIGSEGV; });
  ASSERT_FALSE(plain.empty());
  for (const std::string name :
       {"start_fresh", "by_chevrons", "with_attributes", "cooperative_launch", "driver_launch",
        "on_the_device", "captured_graph", "built_graph", "are_own", "busy_neighbour", "own_thread_alone"}) {
    EXPECT_THAT(plain, Each(ends(1, name + ": wrong")));
  }
  EXPECT_THAT(plain, Each(ends(1, "blocking_streams: right", "their_place: right", "own_stream: right")));
  EXPECT_THAT(in_every_form("", {.solo = "three_threads_in_turn"}), Each(ends(1, "wrong")));
  EXPECT_THAT(in_every_form("", {.program = "libraries"}), Each(ends(1, "threads_globals: wrong")));
  EXPECT_THAT(in_every_form("", {.program = "libraries", .solo = "threads_of_every_kind"}),
              Each(ends(1, "wrong")));
}

TEST_F(Promises, SixtyFourLightThreadsAreRight) {
  EXPECT_THAT(under(Model::light, {.solo = "sixty_four_threads"}), Each(is_right()));
}

TEST_F(Promises, LightThreadsShareTheModulesOfLibraries) {
  EXPECT_THAT(
      under(Model::light, {.program = "libraries", .solo = "cost_of_cublas", .start = std::launch::deferred}),
      Each(is_right()));
}

TEST_F(Promises, PartitionsAreDisjointUntilTheyRunOutWhichIsSaid) {
  EXPECT_THAT(under(Model::partitioned, {.solo = "multiprocessors", .options = "--sms 16"}),
              Each(ends(0, "16 and 16, 32 in all")));
  EXPECT_THAT(under(Model::partitioned, {.solo = "sixty_four_threads"}),
              Each(ends(0, "later threads share")));
}

class PromisesUnder : public ModelTest {
 protected:
  static std::vector<Outcome> run(const Invocation& invocation) { return under(GetParam(), invocation); }
};
INSTANTIATE_TEST_SUITE_P(Models, PromisesUnder,
                         testing::Values(Model::isolated, Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

TEST_P(PromisesUnder, EachThreadHasItsOwnGlobalsAttributesStreamWaitsAndReset) {
  EXPECT_THAT(run({}), Each(is_right()));
}

TEST_P(PromisesUnder, LibrariesKeepWorking) { EXPECT_THAT(run({.program = "libraries"}), Each(is_right())); }

TEST_P(PromisesUnder, ThreadsOfEveryKindAreIsolated) {
  EXPECT_THAT(run({.program = "libraries", .solo = "threads_of_every_kind"}), Each(is_right()));
}

TEST_P(PromisesUnder, ChildProcessesInheritTheModel) {
  EXPECT_THAT(in_every_form(launcher(model()) + R"(sh -c '"$@"; exit $?' - )", {.solo = "two_threads"}),
              Each(is_right()));
}

TEST_P(PromisesUnder, APluginMayBeUnloadedAndStartsAfresh) {
  EXPECT_THAT(there(launcher(model()) + "./loader ./scenarios.so unload"), is_right());
}

TEST_P(PromisesUnder, AProgramKeepsItsOwnContexts) {
  EXPECT_THAT(run({.solo = "a_program_keeps_its_own_context"}), Each(is_right()));
}

TEST_P(PromisesUnder, ExitIsQuietWhileThreadsEnd) {
  EXPECT_THAT(run({.solo = "exit_while_threads_end"}), Each(is_right()));
}

TEST_P(PromisesUnder, EndedThreadsLeaveNoMemory) {
  // Two hundred created contexts would take a minute in each form.
  const char* solo = model() == Model::isolated ? "three_threads_in_turn" : "two_hundred_threads_in_turn";
  EXPECT_THAT(run({.solo = solo, .start = std::launch::deferred}), Each(is_right()));
}

TEST_P(PromisesUnder, ManagedVariablesStopTheProgram) {
  EXPECT_THAT(run({.program = "managed"}),
              Each(AllOf(ends(1, "__managed__", "cudaMallocManaged"), says_nothing_of("total"))));
}

TEST_P(PromisesUnder, AnotherThreadsGraphStopsTheProgram) {
  for (const char* solo : {"a_graph_passes_to_another_thread", "a_graph_becomes_part_of_another_threads"}) {
    EXPECT_THAT(run({.solo = solo}), Each(ends(1, "build the graph in the thread"))) << solo;
  }
}

TEST_P(PromisesUnder, MemoryOfAnEndedThreadStopsTheProgramUnlessItIsKept) {
  for (const char* solo :
       {"a_small_block_passes_on", "a_large_block_passes_on", "main_copies_from_an_ended_thread"}) {
    EXPECT_THAT(run({.solo = solo}), Each(ends(1, "--keep-memory"))) << solo;
    EXPECT_THAT(run({.solo = solo, .options = "--keep-memory"}), Each(is_right())) << solo;
  }
}

TEST_P(PromisesUnder, AGlobalOrACublasBlockOfAnEndedThreadStopsTheProgram) {
  EXPECT_THAT(run({.solo = "the_address_of_a_global_passes_on"}), Each(ends(1, "a device variable")));
  EXPECT_THAT(run({.program = "libraries", .solo = "main_copies_an_ended_threads_cublas_memory"}),
              Each(ends(1, "device memory", "ended with the thread")));
}

TEST_P(PromisesUnder, AnotherThreadsModuleStopsTheProgram) {
  for (const char* solo : {"a_worker_launches_from_mains_module", "main_reads_an_ended_threads_module",
                           "main_launches_from_an_ended_threads_module"}) {
    EXPECT_THAT(run({.program = "libraries", .solo = solo}), Each(ends(1, "load it in each thread"))) << solo;
  }
}

TEST_P(PromisesUnder, RegistrationsEndWithTheirThreadOrReset) {
  EXPECT_THAT(run({.solo = "registrations_end_with_their_thread_or_reset"}), Each(is_right()));
}

TEST_P(PromisesUnder, MainStillPassesItsGlobalsOnAfterPthreadExit) {
  EXPECT_THAT(run({.solo = "main_fills_a_table_and_ends_first", .options = "--inherit step"}),
              Each(ends(0, "counter 12")));
}

TEST_P(PromisesUnder, MemoryOfALivingThreadServesOthers) {
  EXPECT_THAT(run({.solo = "a_worker_uses_mains_memory"}), Each(is_right()));
}

TEST_P(PromisesUnder, EventsOfAnEndedThreadStopTheProgramUnlessTheyAreKept) {
  const char* solo = "main_times_an_ended_thread";
  EXPECT_THAT(run({.solo = solo}), Each(ends(1, "an event", "--keep-memory")));
  EXPECT_THAT(run({.solo = solo, .options = "--keep-memory"}), Each(is_right()));
}

TEST_P(PromisesUnder, MainsStreamServesAWorkerOrStopsTheProgram) {
  EXPECT_THAT(run({.solo = "a_worker_uses_mains_stream"}),
              Each(model() == Model::isolated ? ends(1, "use the light model") : ends(0, ": right")));
}

TEST_P(PromisesUnder, WhatMainMayHaveSetInCompressedCodeIsReportedOrInherited) {
  EXPECT_THAT(there(launcher(model()) + "./compressed"), ends(0, "table 0", "compressed", "--inherit"));
  EXPECT_THAT(there(launcher(model(), "--inherit table") + "./compressed"),
              AllOf(ends(0, "table 5"), says_nothing_of("isoctx")));
}

TEST_P(PromisesUnder, WhatMainSetIsReportedOrInherited) {
  const char* by_copy = "main_fills_a_table_for_the_workers";
  EXPECT_THAT(run({.solo = by_copy}), Each(ends(0, "counter 8", "add --inherit 'step'")));
  EXPECT_THAT(run({.solo = by_copy, .options = "--inherit step"}),
              Each(AllOf(is_right(), ends(0, "counter 12\ncounter 112\n"))));

  const char* by_kernel = "a_kernel_of_main_fills_a_table";
  EXPECT_THAT(run({.solo = by_kernel}), Each(ends(1, "add --inherit 'counter'")));
  EXPECT_THAT(run({.solo = by_kernel, .options = "--inherit counter --inherit absent"}),
              Each(ends(0, "'absent' names no variable")));
}

}  // namespace
}  // namespace isoctx::test
