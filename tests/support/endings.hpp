#pragma once

#include <cstdio>
#include <cstdlib>
#include <future>
#include <isoctx/thread_contexts.hpp>
#include <isoctx/worker_pool.hpp>
#include <string>
#include <thread>

#include "support/gpu_test.hpp"
#include "support/process.hpp"

namespace isoctx::test {

/// Runs the current test again in new processes, which end by exit and from main in turn, with static
/// resources that have been used and a thread that is ending. `use` returns 1 if it works.
template <int (*use)(Workspace&)>
void expect_quiet_endings(const PoolOptions& options) {
  if (const char* ending = std::getenv("ISOCTX_END_BY")) {
    static Buffer<int> buffer;
    static ThreadContexts contexts{{.model = options.model, .settings = options.settings}};
    static WorkerPool pool{options};
    buffer = contexts.enter()->upload(std::array{1});
    use(*contexts.enter());
    std::atexit([] { std::printf("ended with %d\n", use(*contexts.enter())); });
    static std::promise<void> visited;
    std::thread{[] { use(*contexts.enter()), visited.set_value(); }}.detach();
    visited.get_future().wait();
    pool.submit([](Workspace& own) { std::ignore = own.download(own.upload(std::array{1})); });
    if (ending == std::string_view{"exit"}) std::exit(0);
    return;
  }
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string again = " timeout 60 " +
                            std::filesystem::read_symlink("/proc/self/exe").filename().string() +
                            " --gtest_filter=" + test.test_suite_name() + "." + test.name();
  const char* asked = std::getenv("ISOCTX_EXIT_RUNS");  // Races need many.
  for (int runs = std::stoi(asked != nullptr ? asked : "2"); runs > 0; --runs) {
    // Standard error goes round the filter.
    const Outcome outcome = shell(std::string{"{ ISOCTX_END_BY="} + (runs % 2 == 0 ? "exit" : "return") +
                                  again + "; echo ended with status $?; } | grep '^ended with'");
    ASSERT_EQ(outcome.output, "ended with 1\nended with status 0\n") << "with " << runs << " runs left";
  }
}

}  // namespace isoctx::test
