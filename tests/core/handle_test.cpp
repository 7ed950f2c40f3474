#include <barrier>
#include <isoctx/read_only.hpp>
#include <isoctx/thread_contexts.hpp>
#include <isoctx/worker_pool.hpp>

#include "support/gpu_test.hpp"
#include "support/probe_handle.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

class HandleTest : public ModelTest {
 public:
  HandleTest() { ProbeHandle::made = 0; }
  ~HandleTest() override { EXPECT_EQ(ProbeHandle::alive, 0); }
};
ISOCTX_FOR_EACH_MODEL(HandleTest);

using OneCucontext = HandleTest;
INSTANTIATE_TEST_SUITE_P(Models, OneCucontext,
                         testing::Values(Model::shared, Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

TEST_P(HandleTest, ThreadsInOneContextEachSeeTheirOwnAndAReusedOneComesReset) {
  const Context context = make_context();
  std::barrier meet{2};
  together(2, [&](std::size_t i) {
    Workspace own{context};
    own.handle<ProbeHandle>().mode = 1 + static_cast<int>(i);
    meet.arrive_and_wait();
    EXPECT_EQ(own.handle<ProbeHandle>().mode, 1 + i);
    EXPECT_EQ(own.handle<ProbeHandle>().stream, own.stream().get());
    meet.arrive_and_wait();
  });
  Workspace later{context};
  EXPECT_EQ(later.handle<ProbeHandle>().mode, 0);
  EXPECT_EQ(later.handle<ProbeHandle>().stream, later.stream().get());
  EXPECT_EQ(ProbeHandle::made, 2);
}

TEST_P(HandleTest, AreFoundByKeyAndOldKeysDoNotPileUp) {
  EXPECT_EQ(&gpu().handle<ProbeHandle>(5), &gpu().handle<ProbeHandle>(5));
  for (int key = 0; key < 200; ++key) {
    EXPECT_EQ(gpu().handle<ProbeHandle>(key).key, key);
    gpu().return_handles();
  }
  EXPECT_LE(ProbeHandle::alive, 32);
}

TEST_P(HandleTest, OneThatQueuedWorkStillUsesIsNotLentWhileAnotherMayBeMade) {
  const TestModule module;
  Workspace other{gpu().domain()};
  const auto* busy = &gpu().handle<ProbeHandle>();
  const Gate gate{module, gpu()};
  gpu().return_handles();
  EXPECT_NE(&other.handle<ProbeHandle>(), busy);
  EXPECT_EQ(&gpu().handle<ProbeHandle>(), busy);
}

TEST_P(HandleTest, AtTheCapTheNextBorrowersWorkComesAfterTheLasts) {
  const TestModule module;
  const Context context{
      {.model = model(), .settings = {.max_handles = 1, .launches = Launches::isoctx_only}}};
  Workspace first{context};
  Workspace second{context};
  auto scratch = first.allocate<int>(8);
  module.warm_up(first);
  std::ignore = first.handle<ProbeHandle>();
  Gate gate{module, first};
  module.fill(first, scratch, 1);
  first.return_handles();

  std::ignore = second.handle<ProbeHandle>();
  module.fill(second, scratch, 2);
  std::this_thread::sleep_for(std::chrono::milliseconds{10});
  gate.open();
  first.synchronize();
  EXPECT_THAT(second.download(scratch), testing::Each(2));
  EXPECT_EQ(ProbeHandle::made, 1);
}

TEST_P(HandleTest, NestedCodeGetsFreshOnesEvenAtTheCapAndLeavesTheOuterOnesAlone) {
  WorkerPool pool{
      {.threads = 1, .model = model(), .settings = {.max_handles = 1, .launches = Launches::isoctx_only}}};
  const auto take_mode = [](Workspace& own) { return std::exchange(own.handle<ProbeHandle>().mode, 9); };
  const ReadOnly built{take_mode};
  const auto outer = [&](Workspace& own) {
    own.handle<ProbeHandle>().mode = 7;
    return std::array{pool.submit(take_mode).get(), built.on(own), own.handle<ProbeHandle>().mode};
  };
  EXPECT_THAT(pool.submit(outer).get(), testing::ElementsAre(0, 0, 7));
}

TEST_P(OneCucontext, SixtyFourWorkersShareFourHandlesWhicheverOrderTheyAskIn) {
  const Settings capped{.wait = Wait::sleep, .max_handles = 4, .launches = Launches::isoctx_only};
  WorkerPool pool{{.threads = 64, .model = model(), .settings = capped}};
  std::vector<Future<bool>> exclusive;
  for (int i = 1; i <= 256; ++i) {
    exclusive.push_back(pool.submit([i](Workspace& own) {
      own.handle<ProbeHandle>(i % 2).mode = i;
      std::this_thread::sleep_for(std::chrono::microseconds{300});
      return own.handle<ProbeHandle>(1 - i % 2).mode == 0 && own.handle<ProbeHandle>(i % 2).mode == i;
    }));
  }
  for (auto& result : exclusive) EXPECT_TRUE(result.get());
  EXPECT_EQ(ProbeHandle::made, 2 * 4);
}

TEST_P(HandleTest, AThreadThatOutlivesManyContextsGetsEachOnesOwn) {
  WorkerPool pool{{.threads = 1, .model = Model::isolated}};
  for (int round = 1; round <= 50; ++round) {
    const Context context = make_context();
    pool.submit([&](Workspace& /*own*/) {
          const ContextGuard guard{context};
          EXPECT_EQ(current_context(), context.get());
          EXPECT_EQ(Workspace{context}.handle<ProbeHandle>().context_id, ProbeHandle::current_context_id());
        })
        .get();
    EXPECT_EQ(ProbeHandle::made, round);
  }
}

TEST_P(HandleTest, AreDestroyedOnceInTheirContextWhetherItOrTheThreadEndsFirst) {
  enum class First : std::uint8_t { thread, contexts, either };
  for (const First first : {First::thread, First::contexts, First::either, First::either}) {
    std::optional<ThreadContexts> contexts{ThreadContextsOptions{.model = model(), .settings = settings()}};
    std::latch used{1};
    std::latch may_end{first == First::contexts ? 1 : 0};
    std::jthread thread{[&] {
      std::ignore = contexts->enter()->handle<ProbeHandle>();
      used.count_down();
      may_end.wait();
    }};
    used.wait();
    if (first == First::thread) thread.join();
    contexts.reset();
    if (first == First::contexts) {
      EXPECT_EQ(ProbeHandle::alive, 0);
      may_end.count_down();
    }
  }
  EXPECT_EQ(ProbeHandle::made, 4);
}

TEST_P(HandleTest, TwoHundredThreadsInTurnNeedOneContextAndOneHandle) {
  ThreadContexts contexts{{.model = model(), .settings = settings()}};
  for (int i = 0; i < 200; ++i) on_new_thread([&] { std::ignore = contexts.enter()->handle<ProbeHandle>(); });
  EXPECT_EQ(contexts.size(), 1);
  EXPECT_EQ(ProbeHandle::made, 1);
}

}  // namespace
}  // namespace isoctx::test
