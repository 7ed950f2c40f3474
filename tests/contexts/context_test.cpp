#include <barrier>
#include <cstdlib>
#include <ctime>
#include <isoctx/event.hpp>
#include <isoctx/read_only.hpp>
#include <isoctx/thread_contexts.hpp>
#include <isoctx/worker_pool.hpp>
#include <set>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"
#include "support/probe_handle.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using detail::driver;
using namespace std::chrono_literals;
using ContextTest = ModelTest;
using GuardTest = GpuTest;
ISOCTX_FOR_EACH_MODEL(ContextTest);

TEST(ModelNames, ComeFromTheEnvironmentAndABadOneListsTheRest) {
  for (const Model model : all_models) EXPECT_EQ(parse_model(to_string(model)), model);
  setenv("ISOCTX_MODEL", "isolated", 1);
  EXPECT_EQ(ContextOptions{}.model, Model::isolated);
  setenv("ISOCTX_MODEL", "lite", 1);
  EXPECT_THAT(default_model,
              throws<InvalidArgument>("ISOCTX_MODEL", "'lite'", "shared, isolated, light, partitioned"));
  unsetenv("ISOCTX_MODEL");
  EXPECT_EQ(default_model(), Model::shared);
}

TEST_F(GuardTest, ABadDeviceOrAModelThatNeedsAbsentHooksIsRefusedWithTheCure) {
  EXPECT_THAT([] { Context{{.device = 99}}; }, throws<InvalidArgument>("no device 99", "choose from 0"));
  EXPECT_THAT([] { Context{{.model = Model::light}}; }, throws<Unavailable>("isoctx::legacy", "isoctx_only"));
}

TEST_F(GuardTest, ThreadContextsRefuseBadOptionsBeforeAnyThreadComes) {
  EXPECT_THAT([] { ThreadContexts{{.model = Model::light}}; }, throws<Unavailable>("isoctx::legacy"));
  EXPECT_THAT([] { ThreadContexts{{.settings = {.max_handles = 0}}}; },
              throws<InvalidArgument>("max_handles"));
}

TEST_P(ContextTest, ComesAndGoesWithoutDisturbingTheProgramsOwnContext) {
  CUcontext primary = nullptr;
  driver().DevicePrimaryCtxRetain(&primary, 0);
  driver().CtxPushCurrent(primary);
  CUstream stream = nullptr;
  CUevent event = nullptr;
  driver().StreamCreateWithPriority(&stream, 0, 0);
  driver().EventCreate(&event, 0);
  {
    const Workspace passing{make_context()};
    EXPECT_EQ(current_context(), primary);
  }
  EXPECT_EQ(current_context(), primary);
  EXPECT_NO_THROW(driver().EventRecord(event, stream));
  EXPECT_NO_THROW(driver().EventSynchronize(event));
  driver().CtxPopCurrent(&primary);
  driver().DevicePrimaryCtxRelease(0);
  EXPECT_FALSE(primary_is_active());
}

void expect_inside(const Context& context) {
  EXPECT_EQ(current_context(), context.get());
  EXPECT_EQ(Domain::current(), context.domain().get());
}

TEST_F(GuardTest, EachLevelIsRestoredWhenTheInnermostThrows) {
  const auto nest = [](const Context& context, const auto& inner) {
    const ContextGuard guard{context};
    try {
      inner();
    } catch (...) {
      expect_inside(context);
      throw;
    }
  };
  const auto innermost = [&] {
    nest(Context{{.model = Model::isolated}}, [] { throw std::range_error{"x"}; });
  };
  const auto middle = [&] { nest(Context{{.model = Model::shared}}, innermost); };
  EXPECT_THROW(nest(Context{{.model = Model::isolated}}, middle), std::range_error);
  EXPECT_EQ(current_context(), nullptr);
  EXPECT_EQ(Domain::current(), nullptr);
  EXPECT_FALSE(primary_is_active());
}

TEST_P(ContextTest, AGuardSurvivesForeignCodeThatSetsPushesOrPops) {
  const Context ours = make_context();
  const Context foreign{{.model = Model::isolated}};
  const Context primary{{.model = Model::shared}};
  const std::vector<std::function<void()>> misdeeds{
      [&] { driver().CtxSetCurrent(foreign.get()); }, [&] { driver().CtxSetCurrent(primary.get()); },
      [&] { driver().CtxSetCurrent(nullptr); }, [&] { driver().CtxPushCurrent(foreign.get()); },
      [&] { driver().CtxPushCurrent(primary.get()), driver().CtxPushCurrent(foreign.get()); }};

  for (CUcontext callers : {CUcontext{}, foreign.get(), ours.get()}) {
    for (const auto& misdeed : misdeeds) {
      on_new_thread([&] {
        driver().CtxSetCurrent(callers);
        {
          const ContextGuard guard{ours};
          misdeed();
          EXPECT_EQ(Workspace{ours}.handle<ProbeHandle>().context_id, ours.domain()->origin().space);
        }
        EXPECT_EQ(current_context(), callers);
      });
    }
  }
}

TEST_F(GuardTest, ForeignPushesDoNotStayOnTheCallersStack) {
  const Context callers{{.model = Model::isolated}};
  driver().CtxPushCurrent(callers.get());
  {
    const ContextGuard guard{make_context()};
    driver().CtxPushCurrent(callers.get());
  }
  CUcontext popped = nullptr;
  driver().CtxPopCurrent(&popped);
  EXPECT_EQ(popped, callers.get());
  EXPECT_EQ(current_context(), nullptr);
}

TEST_F(GuardTest, AnAdoptedContextSharesMemoryWithItsOwnerAndIsNotDestroyed) {
  const Context owner{{.model = Model::isolated}};
  Workspace maker{owner};
  const auto buffer = maker.upload(std::array{1, 2});
  maker.synchronize();
  EXPECT_THAT(Workspace{Context::from_native_handle(owner.get())}.download(buffer),
              testing::ElementsAre(1, 2));
  EXPECT_THAT(maker.download(buffer), testing::ElementsAre(1, 2));
  EXPECT_FALSE(primary_is_active());
}

TEST_P(ContextTest, AfterAForeignResetOldResourcesGiveAClearErrorAndNewOnesWork) {
  const Context primary{{.model = Model::shared}};
  Workspace old{make_context()};
  std::ignore = make_context();
  const auto buffer = old.upload(std::array{1});
  const Event event{primary};
  EXPECT_THAT(old.download(buffer), testing::ElementsAre(1));

  const CUresult reset = ISOCTX_FOREIGN(DevicePrimaryCtxReset, 11000).unchecked(0);
  ASSERT_EQ(reset, model() == Model::partitioned ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS);
  EXPECT_THAT(gpu().download(gpu().upload(std::array{2})), testing::ElementsAre(2));
  if (reset == CUDA_SUCCESS) {
    EXPECT_THAT([&] { gpu().stream().wait(event); }, throws<ContextLost>("reset"));
  }
  if (reset != CUDA_SUCCESS || model() == Model::isolated) {
    EXPECT_THAT(old.download(buffer), testing::ElementsAre(1));
  } else {
    EXPECT_THAT([&] { std::ignore = old.download(buffer); }, throws<ContextLost>("reset", "new Context"));
  }
}

TEST_F(GuardTest, ReadOnlyDataDoesNotCollectContextsThatNobodyElseHas) {
  const ReadOnly table{std::vector{4}};
  Workspace kept{Context{{.model = Model::isolated}}};
  const auto* first = &table.on(kept);
  std::vector<std::weak_ptr<Domain>> passing;
  for (int i = 0; i < 3; ++i) {
    Workspace own{Context{{.model = Model::isolated}}};
    passing.emplace_back(own.domain());
    EXPECT_THAT(own.download(table.on(own)), testing::ElementsAre(4));
  }
  EXPECT_EQ(std::ranges::count(passing, true, &std::weak_ptr<Domain>::expired), 2);
  EXPECT_EQ(&table.on(kept), first);
}

TEST_P(ContextTest, ThirtyTwoThreadsCanMakeTheirFirstCallTogether) {
  constexpr std::size_t count = 32;
  ThreadContexts contexts{{.model = model(), .settings = settings()}};
  std::vector<CUcontext> seen(count);
  std::vector<std::uint64_t> ids(count);
  std::barrier all_in{count};
  together(count, [&](std::size_t i) {
    const auto visit = contexts.enter();
    seen[i] = current_context();
    ids[i] = visit.context().domain()->id();
    expect_inside(visit.context());
    all_in.arrive_and_wait();
  });
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), model() == Model::isolated ? count : 1);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), count);
}

TEST_P(ContextTest, WorkOnTheLastDeviceFromAHelperThreadWakesNoPrimaryContextThatItDoesNotUse) {
  const int last = device_count() - 1;
  ThreadContexts contexts{{.model = model(), .devices = {last}, .settings = settings()}};
  on_new_thread([&] {
    const auto own = contexts.enter();
    EXPECT_EQ(own->device().ordinal, last);
    EXPECT_THAT(own->download(own->upload(std::array{5})), testing::ElementsAre(5));
  });
  for (int device = 0; device <= last; ++device)
    EXPECT_EQ(primary_is_active(device), device == last && model() != Model::isolated) << device;
}

TEST_P(ContextTest, ReadOnlyDataIsCopiedOnlyWhereTheModelRequires) {
  std::atomic<int> builds = 0;
  const ReadOnly table{[&](Workspace& builder) {
    ++builds;
    return builder.upload(std::array{3, 4});
  }};
  const ReadOnly plain{std::vector{5, 6}};
  together(3, [&](std::size_t /*index*/) {
    Workspace reader{make_context()};
    EXPECT_THAT(reader.download(table.on(reader)), testing::ElementsAre(3, 4));
    EXPECT_THAT(reader.download(plain.on(reader)), testing::ElementsAre(5, 6));
    EXPECT_EQ(&table.on(reader), &table.on(reader));
  });
  EXPECT_EQ(builds, model() == Model::isolated ? 3 : 1);
}

TEST_P(ContextTest, ReadOnlyDataMayEndWhileQueuedWorkReadsIt) {
  const TestModule module;
  module.warm_up(gpu());
  auto copy = gpu().allocate<int>(64);
  std::optional<ReadOnly<Buffer<int>>> table{std::vector(64, 9)};
  const auto& values = table->on(gpu());
  Gate gate{module, gpu()};
  gpu().copy(values, copy);
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(20ms);
    gate.open();
  }};
  table.reset();
  const Workspace other{gpu().domain()};
  module.fill(other, other.allocate<int>(64), -1);
  EXPECT_THAT(gpu().download(copy), testing::Each(9));
}

TEST_P(ContextTest, ItsWaitCoversItsOwnWorkAndOnlyUnderSharedThatOfOthers) {
  const TestModule module;
  Workspace other{make_context()};
  module.warm_up(gpu());
  module.warm_up(other);
  for (Workspace* busy : {&gpu(), &other}) {
    Gate gate{module, *busy};
    const bool covered = busy == &gpu() || model() == Model::shared;
    std::jthread opener;
    if (covered) opener = std::jthread{[&] { std::this_thread::sleep_for(50ms), gate.open(); }};
    gpu().domain()->synchronize();
    EXPECT_EQ(gate.opened(), covered);
    EXPECT_TRUE(gate.open());
  }
}

TEST_P(ContextTest, SleepingWaitsUseAlmostNoProcessorTime) {
  const TestModule module;
  const Context context{
      {.model = model(), .settings = {.wait = Wait::sleep, .launches = Launches::isoctx_only}}};
  Workspace sleeper{context};
  module.warm_up(sleeper);
  Event end{context};
  WorkerPool pool{{.threads = 1, .model = model(), .settings = context.domain()->settings()}};
  const auto behind_the_gate = [&](Workspace& own) { own.stream().wait(sleeper.stream()); };
  const std::vector<std::function<void()>> waits{
      [&] { context.synchronize(); }, [&] { sleeper.synchronize(); }, [&] { sleeper.stream().synchronize(); },
      [&] { end.record(sleeper.stream()), end.synchronize(); }, [&] { pool.submit(behind_the_gate).get(); }};
  std::clock_t used = 0;
  for (const auto& wait : waits) {  // A second in all.
    Gate gate{module, sleeper};
    const std::jthread opener{[&] { std::this_thread::sleep_for(200ms), gate.open(); }};
    const std::clock_t before = std::clock();
    wait();
    const std::clock_t spent = std::clock() - before;
    EXPECT_TRUE(gate.opened());
    EXPECT_LT(spent, CLOCKS_PER_SEC / 15);
    used += spent;
  }
  EXPECT_LT(used, CLOCKS_PER_SEC / 10);
}

}  // namespace
}  // namespace isoctx::test
