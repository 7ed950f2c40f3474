#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "scratch.hpp"
#include "system/child.hpp"
#include "system/gpu.hpp"

namespace isoctx::tools {
namespace {

using testing::ElementsAre;

Exit shell(const std::string& script, const ChildOptions& options = {}) {
  return run_program({"sh", "-c", script}, options);
}

TEST(Child, GivesItsStatusAndAnyAmountOfOutput) {
  const Exit exit = shell("head -c 3000000 /dev/zero; echo first >&2; echo last >&2; exit 3");
  EXPECT_EQ(exit.output.text().size(), 3'000'000U);
  EXPECT_EQ(exit.describe(), "exit status 3: last");
  EXPECT_EQ(shell("kill -KILL $$", {.timeout_seconds = 60}).describe(), "killed by SIGKILL");
}

TEST(Child, ReadsWhatAnotherWroteOrElseNothing) {
  EXPECT_EQ(shell("cat", {.input = shell("echo passed on").output}).output.text(), "passed on\n");
  EXPECT_EQ(shell("cat").output.text(), "");
}

TEST(Capture, StandardInputIsKeptOnlyIfItIsAFile) {
  const auto kept = [] {
    return Capture::standard_input() ? Capture::standard_input()->text() : "not a file";
  };
  EXPECT_EQ(run_forked(kept, {.input = shell("echo given").output}).output.text(), "given\n");
  EXPECT_EQ(run_forked(kept).output.text(), "not a file");
}

TEST(Child, ATimeoutEndsItAndItsChildrenInAnyGroup) {
  const Exit exit = shell("setsid sleep 100 & echo $!; wait", {.timeout_seconds = 0.5});
  EXPECT_TRUE(exit.timed_out);
  EXPECT_FALSE(exit.succeeded());
  EXPECT_TRUE(test::ends(exit.output.text()));
}

TEST(Child, WhatItLeavesRunningEndsWithIt) {
  EXPECT_TRUE(test::ends(shell("sleep 100 & echo $!").output.text()));
}

TEST(Child, ASignalToTheParentEndsTheChildAndItsChildren) {
  const test::Scratch scratch;
  for (const int signal : {SIGINT, SIGTERM}) {
    const Exit parent = run_forked([&] {
      std::signal(signal, SIG_DFL);
      return shell("sleep 100 & echo $! >" + scratch.path("pid") + "; kill -" + std::to_string(signal) +
                   " $PPID; wait")
          .describe();
    });
    EXPECT_EQ(parent.signal, signal);
    EXPECT_TRUE(test::ends(scratch.read("pid")));
  }
}

TEST(Child, AProgramThatCannotRunIsRefusedWithTheCause) {
  const test::Scratch scratch;
  EXPECT_THAT([] { (void)run_program({"isoctx-no-such-program"}); }, test::throws<InvalidArgument>("PATH"));
  EXPECT_THAT([&] { (void)run_program({scratch.write("data", "")}); },
              test::throws<InvalidArgument>("denied"));
  EXPECT_THAT([&] { (void)run_program({scratch.path("")}); }, test::throws<InvalidArgument>("directory"));
}

TEST(Child, AForkedFunctionGivesItsValueOrItsException) {
  EXPECT_EQ(run_forked([] { return "value"; }).output.text(), "value");
  EXPECT_EQ(run_forked([]() -> std::string { throw Error{"cause"}; }).describe(), "exit status 1: cause");
}

TEST(WriteWhole, AFailureHalfwayLeavesTheOldFileAndNothingElse) {
  const test::Scratch scratch;
  const std::string file = scratch.write("result", "old");
  const Exit exit = run_forked([&] {
    const rlimit small{1000, 1000};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    write_whole(file, std::string(5000, 'x'));
    return "";
  });
  EXPECT_THAT(exit.describe(), testing::HasSubstr("cannot write " + file));
  EXPECT_EQ(scratch.read("result"), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("result"));
}

TEST(WriteWhole, ASignalToAnyThreadLeavesNoDraft) {
  const test::Scratch scratch;
  const Exit exit = run_forked([&] {
    const std::jthread interrupter{[&] {
      while (scratch.names().empty()) std::this_thread::yield();
      std::raise(SIGTERM);
    }};
    write_whole(scratch.path("result"), std::string(20'000'000, 'x'));
    return "";
  });
  EXPECT_EQ(exit.signal, SIGTERM);
  EXPECT_THAT(scratch.names(), ElementsAre("result"));
}

TEST(WriteWhole, ReplacesTheFileBehindALink) {
  const test::Scratch scratch;
  std::filesystem::create_symlink(scratch.write("result", "old"), scratch.path("link"));
  write_whole(scratch.path("link"), "new");
  EXPECT_EQ(scratch.read("result"), "new");
}

TEST(WriteWhole, APlaceThatCannotBeWrittenIsKnownBeforehand) {
  const test::Scratch scratch;
  require_writable(scratch.path("new.json"));
  EXPECT_THAT(scratch.names(), ElementsAre());
  EXPECT_THAT([&] { require_writable(scratch.path("none/a.json")); },
              test::throws<InvalidArgument>("No such file"));
  EXPECT_THAT([&] { require_writable(scratch.path("")); }, test::throws<InvalidArgument>("directory"));
}

TEST(WriteWhole, AWriteProtectedFileIsRefusedThoughItsFolderWouldLetItBeReplaced) {
  namespace fs = std::filesystem;
  const test::Scratch scratch;
  const std::string file = scratch.write("kept", "old");
  fs::permissions(scratch.path(""), fs::perms::all);
  fs::permissions(file, fs::perms::owner_read);
  const Exit exit = run_forked([&] {
    constexpr uid_t nobody = 65534;  // Root may write anything.
    if (getuid() == 0 && setuid(nobody) != 0) return "still root";
    require_writable(scratch.path("new"));
    require_writable(file);
    return "accepted";
  });
  EXPECT_THAT(exit.describe(), testing::HasSubstr(file + ": Permission denied")) << exit.output.text();
}

using MemoryWatchTest = test::GpuTest;

TEST_F(MemoryWatchTest, SeesAPeakThatHasPassed) {
  constexpr std::int64_t bytes = 512 << 20;
  MemoryWatch watch{0};
  {
    Workspace passing{Context{{.model = Model::isolated}}};
    auto buffer = passing.allocate<std::byte>(bytes);
    passing.zero(buffer);
    passing.synchronize();
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
  EXPECT_THAT(watch.stop(), testing::Optional(testing::AllOf(testing::Ge(bytes), testing::Lt(4 * bytes))));
}

}  // namespace
}  // namespace isoctx::tools
