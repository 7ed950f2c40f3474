// What happens to a whole process: each test runs its subject in a fresh one.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <isoctx/thread_contexts.hpp>
#include <isoctx/worker_pool.hpp>

#include "support/gpu_test.hpp"
#include "support/test_module.hpp"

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

TEST_P(ProcessTest, ExitIsQuietWithStaticResourcesAndAThreadThatIsEnding) {
  const auto program = [this] {
    static Buffer<int> buffer;
    static ThreadContexts contexts{{.model = model(), .settings = settings()}};
    static WorkerPool pool{options()};
    buffer = contexts.enter()->upload(std::array{1});
    std::promise<void> visited;
    std::thread{[&] { round_trip(*contexts.enter()), visited.set_value(); }}.detach();
    visited.get_future().wait();
    pool.submit(round_trip);
    std::exit(0);
  };
  EXPECT_EXIT(program(), ExitedWithCode(0), nothing);
}

TEST_P(ProcessTest, TheChildOfAForkGetsAClearErrorAndTheParentGoesOn) {
  const auto program = [this] {
    std::optional<WorkerPool> pool{options()};
    pool->submit(round_trip).get();
    if (fork() == 0) {
      alarm(10);
      const bool told = testing::Value([&] { pool->submit(round_trip); }, throws<ContextLost>("fork"));
      pool.reset();
      _exit(told ? 0 : 1);
    }
    int status = -1;
    wait(&status);
    _exit(status == 0 && pool->submit(round_trip).get() == 1 ? 0 : 1);
  };
  EXPECT_EXIT(program(), ExitedWithCode(0), nothing);
}

using FaultTest = ProcessTest;
INSTANTIATE_TEST_SUITE_P(Models, FaultTest, testing::Values(Model::light), testing::PrintToStringParamName());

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
