// What happens to a whole process: each test runs its subject in a fresh one.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <isoctx/batcher.hpp>
#include <isoctx/log.hpp>
#include <isoctx/thread_contexts.hpp>
#include <isoctx/worker_pool.hpp>
#include <set>

#include "support/endings.hpp"
#include "support/gpu_test.hpp"
#include "support/probe_handle.hpp"
#include "support/process.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using testing::ExitedWithCode;

class ProcessTest : public ModelTest {
 protected:
  ProcessTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
  [[nodiscard]] PoolOptions options() const {
    return {.threads = 2, .model = model(), .settings = settings()};
  }
};
ISOCTX_FOR_EACH_MODEL(ProcessTest);

constexpr const char* nothing = "^$";

int round_trip(Workspace& gpu) { return gpu.download(gpu.upload(std::array{1})).at(0); }

int round_trip_with_handle(Workspace& gpu) {
  std::ignore = gpu.handle<ProbeHandle>();
  return round_trip(gpu);
}

TEST_P(ProcessTest, ExitAndReturnFromMainAreQuietWithStaticResourcesAndAThreadThatIsEnding) {
  expect_quiet_endings<round_trip_with_handle>(options());
}

TEST_P(ProcessTest, TheChildOfAForkGetsAClearErrorAndTheParentGoesOn) {
  const auto program = [this] {
#ifdef __SANITIZE_ADDRESS__
    // Its leak check, which comes after the destructors, misses the parent's threads.
    on_exit([](int status, void* /*unused*/) { _exit(status); }, nullptr);
#endif
    static WorkerPool pool{options()};
    static ThreadContexts contexts{{.model = model(), .settings = settings()}};
    pool.submit(round_trip).get();
    round_trip_with_handle(*contexts.enter());
    const bool told = holds_after_fork([]() -> bool {
      std::exit(testing::Value([] { pool.submit(round_trip); }, throws<ContextLost>("fork")) ? 0 : 1);
    });
    _exit(told && pool.submit(round_trip).get() == 1 ? 0 : 1);
  };
  EXPECT_EXIT(program(), ExitedWithCode(0), nothing);
}

TEST_P(ProcessTest, TheChildOfAForkCanDestroyABatcherThatThreadsWereWaitingIn) {
  const auto program = [this] {
    BatcherOptions sleepy{.model = model(), .settings = settings()};
    sleepy.settings.wait = Wait::sleep;
    std::latch resume{1};
    std::optional<Batcher<int, int>> batcher{std::in_place, sleepy, [&](Workspace&, std::span<int> requests) {
                                               resume.wait();
                                               return std::vector(requests.begin(), requests.end());
                                             }};
    const auto call = [&] { return std::async(std::launch::async, [&] { return batcher->call(1); }); };
    auto serving = call();
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    auto waiting = call();
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    const bool destroyed = holds_after_fork([&] { return batcher.reset(), true; });
    resume.count_down();
    _exit(destroyed && serving.get() + waiting.get() == 2 ? 0 : 1);
  };
  EXPECT_EXIT(program(), ExitedWithCode(0), nothing);
}

/// Runs `program` in a process that has not touched the driver, and skips if that finds no GPU.
void expect_in_new_process(const std::function<bool()>& program, const std::string& output) {
  constexpr int no_gpu = 77;
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    try {
      _exit(program() ? 0 : 1);
    } catch (const Unavailable&) {
      std::fputs("no GPU", stderr);
      _exit(no_gpu);
    }
  };
  bool skipped = false;
  const auto fine = [&](int status) { return (skipped = ExitedWithCode{no_gpu}(status)) || status == 0; };
  EXPECT_EXIT(run(), fine, "no GPU|" + output);
  if (skipped) GTEST_SKIP() << "no GPU";
}

using NewProcessUnder = testing::TestWithParam<Model>;
ISOCTX_FOR_EACH_MODEL(NewProcessUnder);

TEST_P(NewProcessUnder, AForkBeforeTheFirstUseLeavesBothSidesWorking) {
  const auto program = [] {
    const pid_t child = fork();
    const PoolOptions options{
        .threads = 1, .model = GetParam(), .settings = {.launches = Launches::isoctx_only}};
    const bool works = WorkerPool{options}.submit(round_trip).get() == 1;
    int status = 0;
    if (child != 0) wait(&status);
    return works && status == 0;
  };
  expect_in_new_process(program, nothing);
}

TEST_P(NewProcessUnder, ThirtyTwoThreadsCanMakeTheVeryFirstCallTogether) {
  const auto program = [] {
    set_log_level(LogLevel::error);  // The partitions run out.
    std::array<std::optional<Context>, 32> made;
    together(made.size(), [&](std::size_t i) {
      made.at(i).emplace(
          ContextOptions{.model = GetParam(), .settings = {.launches = Launches::isoctx_only}});
    });
    std::set<CUcontext> distinct;
    for (const auto& context : made) distinct.insert(context->get());
    return distinct.size() == (GetParam() == Model::isolated ? made.size() : 1);
  };
  expect_in_new_process(program, nothing);
}

TEST(NewProcess, AProfilerSeesTheNamesOfContextsAndStreamsAndTheRangesOfTasks) {
  const auto program = [] {
    setenv("NVTX_INJECTION64_PATH", (program_folder() / "../lib/libtest_profiler.so").c_str(), 1);
    return WorkerPool{{.threads = 1, .model = Model::isolated}}.submit(round_trip).get() == 1;
  };
  expect_in_new_process(
      program, R"(\(isolated context 1\)\(isolated context 1: stream\)\[isoctx task \[isoctx wait ]])");
}

using FaultTest = ProcessTest;
ISOCTX_FOR_EACH_MODEL(FaultTest);

TEST_P(FaultTest, AKernelsAssertEndsEveryFutureAndSaysThatTheProcessMustRestart) {
  const auto program = [this] {
    bool all_told = true;
    {
      const TestModule module;
      WorkerPool pool{options()};
      std::latch resume{1};
      std::vector<Future<int>> futures;
      futures.push_back(pool.submit_to(0, [&](Workspace& own) { return module.launch(own, "fail", {}), 0; }));
      for (std::size_t i = 0; i < 8; ++i) {
        futures.push_back(
            pool.submit_to(i % 2, [&](Workspace& own) { return resume.wait(), round_trip(own); }));
      }
      futures.front().wait();
      resume.count_down();
      for (auto& future : futures) {
        all_told &= testing::Value([&] { future.get(); }, throws<DeviceFault>("must restart"));
      }
    }
    _exit(all_told ? 0 : 1);
  };
  EXPECT_EXIT(program(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace isoctx::test
