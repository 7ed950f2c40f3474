#include <barrier>
#include <isoctx/batcher.hpp>
#include <isoctx/worker_pool.hpp>
#include <mutex>
#include <numeric>
#include <set>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace {
thread_local int runtime_error = 0;
}

/// This program has no CUDA runtime, so this stands in for the one call of it that a pool makes.
extern "C" int cudaGetLastError() { return std::exchange(runtime_error, 0); }

namespace isoctx::test {
namespace {

using namespace std::chrono_literals;

class PoolTest : public ModelTest {
 protected:
  [[nodiscard]] PoolOptions options(std::size_t threads, std::size_t queue_depth = 1024) const {
    return {.threads = threads, .model = model(), .queue_depth = queue_depth, .settings = settings()};
  }
};
using BatcherTest = ModelTest;
using PoolLimits = GpuTest;
ISOCTX_FOR_EACH_MODEL(PoolTest);
ISOCTX_FOR_EACH_MODEL(BatcherTest);

TEST_P(PoolTest, FuturesCarryValuesAndExceptionsOfAnyType) {
  WorkerPool pool{options(2)};
  auto buffer = pool.submit([](Workspace& own) { return own.upload(std::array{5}); }).get();
  auto value = pool.submit([moved = std::move(buffer)](Workspace& own) mutable {
    return own.download(own.receive(std::move(moved))).at(0);
  });
  EXPECT_EQ(value.get(), 5);
  auto failed = pool.submit([](Workspace& own) { return own.allocate<char>(4 * own.device().memory_bytes); });
  EXPECT_THAT([&] { failed.get(); }, throws<OutOfMemory>("cuMemAlloc"));
}

TEST_P(PoolTest, ANamedWorkerRunsItsTasksInOrderInItsOwnContext) {
  WorkerPool pool{options(3)};
  std::vector<int> order;
  Future<void> last;
  for (int i = 0; i < 20; ++i) {
    last = pool.submit_to(1, [&, i](Workspace& own) {
      EXPECT_EQ(pool.worker(), 1);
      EXPECT_EQ(own.domain(), pool.contexts()[1].domain());
      order.push_back(i);
    });
  }
  last.get();
  EXPECT_EQ(order.size(), 20);
  EXPECT_TRUE(std::ranges::is_sorted(order));
  EXPECT_EQ(pool.worker(), std::nullopt);
  EXPECT_THAT([&] { pool.submit_to(3, [](Workspace&) {}); }, throws<InvalidArgument>("no worker 3"));
}

TEST_P(PoolTest, AFutureIsReadyOnlyWhenTheWorkOnBothItsStreamsHasEnded) {
  const TestModule module;
  WorkerPool pool{options(1)};
  Workspace plain{Stream::from_native_handle(pool.contexts()[0], nullptr)};
  for (const bool on_default_stream : {false, true}) {
    std::optional<Gate> gate;
    std::promise<void> launched;
    auto done = pool.submit([&](Workspace& own) {
      gate.emplace(module, on_default_stream ? plain : own);
      launched.set_value();
    });
    launched.get_future().wait();
    std::this_thread::sleep_for(30ms);
    EXPECT_FALSE(done.is_ready());
    EXPECT_TRUE(gate->open());
    done.get();
  }
}

TEST_P(PoolTest, ATaskThatLeavesAnotherContextOrAnErrorBehindDoesNotAffectTheNext) {
  const Context foreign{{.model = Model::isolated}};
  WorkerPool pool{options(1)};
  for (const auto& misdeed : {detail::driver().CtxSetCurrent, detail::driver().CtxPushCurrent}) {
    pool.submit([&](Workspace& /*own*/) {
      misdeed(foreign.get());
      runtime_error = 1;
    });
    auto seen = pool.submit([](Workspace& /*own*/) { return std::pair{current_context(), runtime_error}; });
    EXPECT_THAT(seen.get(), testing::Pair(pool.contexts()[0].get(), 0));
  }
}

TEST_P(PoolTest, ItsDestructorFinishesQueuedWorkAndWhatThatSubmits) {
  std::atomic<int> ran = 0;
  {
    WorkerPool pool{options(2)};
    for (std::size_t i = 0; i < 100; ++i) {
      pool.submit([&, i](Workspace& /*own*/) { pool.submit_to(i % 2, [&](Workspace& /*own*/) { ++ran; }); });
    }
  }
  EXPECT_EQ(ran, 100);
}

TEST_P(PoolTest, ARuntimeErrorThatATaskLeavesReachesItsFuture) {
  WorkerPool pool{options(1)};
  auto careless = pool.submit([](Workspace& /*own*/) { runtime_error = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES; });
  EXPECT_THAT([&] { careless.get(); }, throws<CudaError>("of the task", "fewer threads"));
  auto outer = pool.submit([&](Workspace& /*own*/) {
    runtime_error = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    EXPECT_NO_THROW(pool.submit([](Workspace& /*own*/) {}).get());
  });
  EXPECT_THAT([&] { outer.get(); }, throws<CudaError>("of the task"));
}

TEST_P(PoolTest, TasksStartInTheOrderOfTheirSubmissionFromAnyThreads) {
  WorkerPool pool{options(1, 8)};
  std::mutex submitting;
  int submitted = 0;
  int started = 0;
  together(4, [&](std::size_t /*thread*/) {
    for (int i = 0; i < 100; ++i) {
      const std::scoped_lock lock{submitting};
      pool.submit([&, number = submitted++](Workspace& /*own*/) { EXPECT_EQ(started++, number); });
    }
  });
  EXPECT_EQ(pool.submit([&](Workspace& /*own*/) { return started; }).get(), 400);
}

TEST_P(PoolTest, APoolThatEndsInItsOwnTaskStillRunsTheRestAndEndsItsContexts) {
  auto pool = std::make_shared<WorkerPool>(options(2));
  const std::weak_ptr<Domain> other_workers = pool->contexts()[1].domain();
  std::latch alone{1};
  pool->submit_to(0, [&alone, pool](Workspace& /*own*/) { alone.wait(); });
  auto later = pool->submit_to(0, [](Workspace& /*own*/) { return 5; });
  pool.reset();
  alone.count_down();
  EXPECT_EQ(later.get(), 5);
  for (int i = 0; i < 500 && !other_workers.expired(); ++i) std::this_thread::sleep_for(10ms);
  EXPECT_TRUE(other_workers.expired());
  std::this_thread::sleep_for(model() == Model::isolated ? 600ms
                                                         : 300ms);  // The last worker is still ending them.
}

int fibonacci(WorkerPool& pool, int n) {
  if (n < 2) return n;
  auto first = pool.submit([&, n](Workspace& /*own*/) { return fibonacci(pool, n - 1); });
  auto second = pool.submit([&, n](Workspace& /*own*/) { return fibonacci(pool, n - 2); });
  return first.get() + second.get();
}

TEST_P(PoolTest, TasksMaySubmitAndAwaitOthersHoweverSmallThePool) {
  for (const auto& [threads, depth] : {std::pair{1, 1}, std::pair{1, 64}, std::pair{3, 2}}) {
    WorkerPool pool{options(threads, depth)};
    EXPECT_EQ(pool.submit([&](Workspace& /*own*/) { return fibonacci(pool, 10); }).get(), 55);
  }
}

TEST_P(PoolTest, SubmitBlocksWhileTheQueueIsFull) {
  constexpr int depth = 4;
  WorkerPool pool{options(1, depth)};
  std::latch resume{1};
  std::atomic<int> accepted = 0;
  const std::jthread producer{[&] {
    for (int i = 0; i < 50; ++i, ++accepted) pool.submit([&](Workspace& /*own*/) { resume.wait(); });
  }};
  while (accepted < depth + 1) std::this_thread::yield();
  std::this_thread::sleep_for(30ms);
  EXPECT_EQ(accepted, depth + 1);
  resume.count_down();
  pool.submit([](Workspace& /*own*/) {}).wait();
  while (accepted < 50) std::this_thread::yield();
  pool.submit([](Workspace& /*own*/) {}).wait();
}

TEST_F(PoolLimits, AreRefusedAtOnce) {
  EXPECT_THAT([] { WorkerPool{{.threads = 0}}; }, throws<InvalidArgument>("1 to 1024 threads"));
  EXPECT_THAT([] { WorkerPool{{.threads = max_threads + 1}}; }, throws<InvalidArgument>("1025"));
  EXPECT_THAT([] { WorkerPool{{.devices = {}}}; }, throws<InvalidArgument>("devices"));
  for (const std::size_t depth : {std::size_t{0}, max_queue_depth + 1}) {
    const PoolOptions options{.devices = {999}, .queue_depth = depth};  // To make a context would fail first.
    EXPECT_THAT([&] { WorkerPool{options}; }, throws<InvalidArgument>("depth"));
  }
}

/// Squares its requests, and notes the size of each batch.
struct Squarer {
  std::vector<int> operator()(Workspace& gpu, std::span<int> requests) const {
    sizes.push_back(requests.size());
    if (sizes.size() == 1) pause.arrive_and_wait(), pause.arrive_and_wait();
    if (std::ranges::count(requests, -1) != 0) throw InvalidArgument{"negative"};
    auto results = gpu.download(gpu.upload(requests));
    for (int& result : results) result *= result;
    return results;
  }

  std::vector<std::size_t>& sizes;
  std::barrier<>& pause;  ///< Met twice in the first batch.
};

TEST_P(BatcherTest, ServesALoneRequestAtOnceAndGathersWhatArrivesMeanwhile) {
  std::vector<std::size_t> sizes;
  std::barrier<> pause{2};
  std::vector<Future<int>> squares(21);
  {
    Batcher<int, int> batcher{{.model = model(), .max_batch = 8, .settings = settings()},
                              Squarer{sizes, pause}};
    squares[0] = batcher.submit(0);
    pause.arrive_and_wait();
    together(20, [&](std::size_t i) { squares[i + 1] = batcher.submit(static_cast<int>(i + 1)); });
    pause.arrive_and_wait();
    for (auto& square : squares) square.wait();
    EXPECT_THAT(sizes, testing::ElementsAre(1, 8, 8, 4));

    EXPECT_THAT([&] { batcher.submit(-1).get(); }, throws<InvalidArgument>("negative"));
    EXPECT_EQ(batcher.submit(9).get(), 81);
    for (int i = 21; i < 60; ++i) squares.push_back(batcher.submit(i));
  }
  for (std::size_t i = 0; i < squares.size(); ++i) EXPECT_EQ(squares[i].get(), i * i);
}

TEST_P(BatcherTest, CallersAndSubmittersGetTheirOwnResultsThroughAShortQueueAndSeveralStreams) {
  for (const Wait wait : {Wait::spin, Wait::sleep}) {
    Settings chosen = settings();
    chosen.wait = wait;
    const auto echo = [](Workspace& own, std::span<int> requests) {
      return own.download(own.upload(requests));
    };
    Batcher<int, int> batcher{
        {.model = model(), .max_batch = 3, .queue_depth = 4, .streams = 2, .settings = chosen}, echo};
    together(6, [&](std::size_t thread) {
      std::vector<Future<int>> echoes;
      const int first = static_cast<int>(100 * thread);
      for (int i = first; i < first + 20; ++i) {
        if (thread % 2 == 0) echoes.push_back(batcher.submit(i, wait));
        EXPECT_EQ(batcher.call(-i), -i);
      }
      for (int i = first; auto& echoed : echoes) EXPECT_EQ(echoed.get(), i++);
    });
  }
}

}  // namespace
}  // namespace isoctx::test
