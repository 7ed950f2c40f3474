// What needs the simulated driver: a second device, a census of resources, or a failure on demand.

#include "driver/simulated.hpp"

#include <cstdlib>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/isoctx.hpp>
#include <map>

#include "support/gpu_test.hpp"
#include "support/probe_handle.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace simulated {
void PrintTo(const Census& census, std::ostream* out) {
  *out << census.contexts << " contexts, " << census.primary_retains << " retains, " << census.green_contexts
       << " green, " << census.streams << " streams, " << census.events << " events, " << census.allocations
       << " allocations, " << census.pools << " pools, " << census.libraries << " libraries, "
       << census.misuses << " misuses";
}
}  // namespace simulated

namespace isoctx::test {
namespace {

using simulated::Census;
using simulated::census;

void count_release(void* releases) { ++*static_cast<int*>(releases); }

class Simulated : public ModelTest {
 public:
  ~Simulated() override { EXPECT_EQ(census(), Census{}); }

  /// Uses everything that a pool and a batcher offer.
  void live_a_life(bool with_handle = true) {
    const TestModule module;
    const ReadOnly table{std::vector{1, 2}};
    WorkerPool pool{{.threads = 1, .model = model(), .settings = settings()}};
    Workspace other{make_context()};
    auto made = pool.submit([&](Workspace& own) {
      if (with_handle) std::ignore = own.handle<ProbeHandle>();
      module.add(own, 1);
      auto copy = own.allocate<int>(2);
      own.copy(table.on(own), copy);
      return copy;
    });
    EXPECT_THAT(other.download(other.receive(made.get())), testing::ElementsAre(1, 2));
    other.domain()->synchronize();

    const auto echo = [](Workspace& own, std::span<int> requests) {
      return own.download(own.upload(requests));
    };
    Batcher<int, int> batcher{{.model = model(), .settings = settings()}, echo};
    EXPECT_EQ(batcher.submit(3).get(), 3);
  }
};
ISOCTX_FOR_EACH_MODEL(Simulated);

TEST_P(Simulated, EachDriverCallMayFailWithoutALeakOrAChangeOfContext) {
  set_log_level(LogLevel::off);
  std::size_t errors = 0;
  for (std::size_t nth = 1;; ++nth) {
    simulated::fail("", nth, CUDA_ERROR_OUT_OF_MEMORY);
    try {
      live_a_life();
    } catch (const OutOfMemory&) {
      ++errors;
    }
    if (simulated::disarm()) break;
    ASSERT_EQ(census(), Census{}) << "after failing call " << nth;
    ASSERT_EQ(current_context(), nullptr);
  }
  set_log_level(LogLevel::warn);
  EXPECT_GT(errors, 30);
}

TEST_P(Simulated, NoReleaseOrCallOnTheContextStackThatFailsEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // What cannot be released stays, in that process.
  int failures = 0;
  const auto fail_each = [&](const char* call, bool can_restore) {
    for (std::size_t nth = 1; nth == 1 || !simulated::disarm(); ++nth) {
      failures += nth > 1 ? 1 : 0;
      simulated::fail(call, nth, CUDA_ERROR_UNKNOWN);
      on_new_thread([&] {
        try {
          live_a_life(call != std::string_view{"cuCtxGetId"});  // The probe checks itself with that one.
        } catch (const CudaError& error) {
          EXPECT_EQ(error.status(), CUDA_ERROR_UNKNOWN) << call;
        }
        if (can_restore) {
          EXPECT_EQ(current_context(), nullptr) << call;
        }
      });
    }
  };
  const auto lives = [&] {
    set_log_level(LogLevel::off);
    for (const char* call :
         {"cuCtxDestroy", "cuCtxGetDevice", "cuCtxGetId", "cuCtxPushCurrent", "cuDevicePrimaryCtxRelease",
          "cuEventDestroy", "cuGreenCtxDestroy", "cuLibraryUnload", "cuMemFreeAsync", "cuMemFreeHost",
          "cuMemPoolDestroy", "cuStreamDestroy", "cuThreadExchangeStreamCaptureMode"}) {
      fail_each(call, true);
    }
    // These are what the caller's context is restored with.
    for (const char* call : {"cuCtxGetCurrent", "cuCtxPopCurrent", "cuCtxSetCurrent"}) fail_each(call, false);
    std::_Exit(failures > 100 && !HasFailure() ? 0 : 1);
  };
  EXPECT_EXIT(lives(), testing::ExitedWithCode(0), "");
}

TEST_P(Simulated, APoolWhoseThirdContextFailsLeavesNothingAndASmallerOneStarts) {
  const std::map<Model, const char*> calls{{Model::shared, "cuDevicePrimaryCtxRetain"},
                                           {Model::isolated, "cuCtxCreate"},
                                           {Model::light, "cuStreamCreateWithPriority"},
                                           {Model::partitioned, "cuGreenCtxCreate"}};
  const auto start = [&](std::size_t threads) {
    return WorkerPool{{.threads = threads, .model = model(), .settings = settings()}}.size();
  };
  simulated::fail(calls.at(model()), 3, CUDA_ERROR_OUT_OF_MEMORY);
  const bool own = model() == Model::isolated;
  EXPECT_THAT([&] { start(4); },
              throws<OutOfMemory>("2 of 4 contexts",
                                  own ? "need 1024 MiB; 64512 MiB are free" : "65024 MiB are free"));
  EXPECT_EQ(census(), Census{});
  EXPECT_EQ(start(2), 2);
}

TEST_P(Simulated, WorkOnDeviceOneFromAHelperThreadMakesNoContextOnDeviceZero) {
  const std::size_t created = simulated::calls("cuCtxCreate");
  ThreadContexts contexts{{.model = model(), .devices = {1}, .settings = settings()}};
  on_new_thread([&] {
    const auto own = contexts.enter();
    EXPECT_THAT(own->download(own->upload(std::array{5})), testing::ElementsAre(5));
    EXPECT_EQ(own->device().ordinal, 1);
    EXPECT_EQ(census().contexts, 1);
  });
  EXPECT_EQ(simulated::calls("cuCtxCreate") - created, model() == Model::isolated ? 1 : 0);
}

TEST_P(Simulated, WorkersAreDealtToTheDevicesAndBuffersCrossThem) {
  WorkerPool pool{{.threads = 4, .model = model(), .devices = {0, 1}, .settings = settings()}};
  auto buffer = pool.submit_to(0, [](Workspace& own) { return own.upload(std::array{8}); }).get();
  for (std::size_t i = 0; i < pool.size(); ++i) {
    pool.submit_to(i,
                   [&](Workspace& own) {
                     EXPECT_EQ(own.device().ordinal, i % 2);
                     buffer = own.receive(std::move(buffer));
                     EXPECT_THAT(own.download(buffer), testing::ElementsAre(8));
                   })
        .get();
  }
}

TEST_P(Simulated, ARawPointerToAnotherDeviceIsRefused) {
  const Workspace second{Context{{.model = model(), .device = 1, .settings = settings()}}};
  auto memory = second.allocate<int>(4);
  EXPECT_THAT([&] { gpu().zero(DeviceSpan{memory.data(), 4}); }, throws<WrongContext>("memory of device 1"));
}

TEST_P(Simulated, AnAllocationThatFailsIsTriedAgainAfterTheDeferredReleases) {
  int releases = 0;
  gpu().domain()->native().neighbourhood().defer({&releases, count_release});
  simulated::fail("cuMemAllocFromPoolAsync", 1, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(gpu().allocate<int>(4).size(), 4);
  EXPECT_EQ(releases, 1);
}

TEST_P(Simulated, AWarmWorkspaceAsksForNoPinnedMemoryAndWaitsForNoContext) {
  const std::vector<int> host(10'000);  // It takes several rounds to fill a staging page.
  auto pinned = gpu().allocate_pinned<int>(300'000);
  auto large = gpu().allocate<int>(pinned.size());
  const std::array<std::function<void()>, 4> waits{
      [&] { std::ignore = gpu().download(large.span().subspan(0, 1)); }, [&] { gpu().synchronize(); },
      [&] { gpu().download(large, pinned); }, [&] { gpu().upload(pinned, large); }};
  const std::vector<int> pages(300'000);
  const auto round = [&] { std::ignore = gpu().download(gpu().upload(pages)); };
  std::ignore = gpu().download(gpu().upload(host));
  const auto costly = [] {
    return std::array{simulated::calls("cuMemHostAlloc"), simulated::calls("cuMemFreeHost"),
                      simulated::calls("cuMemFree"), simulated::calls("cuCtxSynchronize")};
  };
  const auto before = costly();
  for (const auto& wait : waits) {
    for (int i = 0; i < 30; ++i) std::ignore = gpu().upload(host), wait();
  }
  EXPECT_EQ(costly(), before);

  round(), round();
  const auto warm = costly();
  round(), round();
  EXPECT_EQ(costly(), warm);
}

TEST(SimulatedNeighbours, ReleasesWaitForABusyOneUntilTheyHoldAThirtySecondOfTheDevice) {
  const TestModule module;
  Workspace busy{Context{{.model = Model::light, .settings = {.launches = Launches::isoctx_only}}}};
  const Gate gate{module, busy};
  const Activation active = busy.activate();
  detail::Neighbourhood& neighbourhood = busy.domain()->native().neighbourhood();
  int releases = 0;
  for (const int expected : {0, 0, 3}) {
    neighbourhood.defer({&releases, count_release, busy.device().memory_bytes / 64});
    neighbourhood.release_if_quiet();
    EXPECT_EQ(releases, expected);
  }
}

TEST(SimulatedPartitions, AreSharedOnceTheMultiprocessorsRunOutAndComeBackAfterwards) {
  const auto make = [](unsigned multiprocessors) {
    return Context{{.model = Model::partitioned,
                    .settings = {.multiprocessors = multiprocessors, .launches = Launches::isoctx_only}}};
  };
  {
    const std::array contexts{make(9), make(8), make(8), make(8), make(16)};
    EXPECT_EQ(census().green_contexts, 3);
  }
  const Context whole = make(32);
  EXPECT_EQ(census().green_contexts, 1);
  EXPECT_THAT([&] { make(33); }, throws<InvalidArgument>("1 to 32 multiprocessors"));
}

TEST(SimulatedPartitions, AreMadeOnceHoweverManyContextsComeAndGo) {
  const ContextOptions options{.model = Model::partitioned, .settings = {.launches = Launches::isoctx_only}};
  const std::size_t before = simulated::calls("cuGreenCtxCreate");
  const Context lasting{options};
  for (int i = 0; i < 10; ++i) std::ignore = Context{options};
  EXPECT_EQ(simulated::calls("cuGreenCtxCreate") - before, 2);
}

TEST(SimulatedErrors, NameTheCure) {
  simulated::fail("cuDevicePrimaryCtxRetain", 1, CUDA_ERROR_DEVICE_UNAVAILABLE);
  EXPECT_THAT([] { Context{}; }, throws<CudaError>("cuDevicePrimaryCtxRetain", "compute mode"));
  simulated::fail("cuLibraryLoadData", 1, CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_THAT([] { TestModule{}; }, throws<CudaError>("CMAKE_CUDA_ARCHITECTURES"));
}

TEST(SimulatedErrors, SayWhyThereIsNoGpu) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto with = [](const char* variable, const char* value, const char* advice) {
    setenv(variable, value, 1);
    std::_Exit(testing::Value([] { Context{}; }, throws<Unavailable>(advice)) ? 0 : 1);
  };
  EXPECT_EXIT(with("CUDA_VISIBLE_DEVICES", "", "CUDA_ERROR_NO_DEVICE"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(with("SIMULATED_LACKS", "cuCtxRecordEvent", "CUDA 12.5 or later"), testing::ExitedWithCode(0),
              "");
}

}  // namespace
}  // namespace isoctx::test
