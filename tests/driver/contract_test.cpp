// The facts about the driver that isoctx relies on. They run on the real one and on the simulated one.

#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/event.hpp>
#include <thread>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"
#include "support/neighbours.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using detail::driver;
using namespace std::chrono_literals;
using DriverContract = GpuTest;

CUcontext create_context() {
  CUcontext context = nullptr;
  CUctxCreateParams plain{};
  driver().CtxCreate(&context, &plain, 0, 0);
  return context;
}

unsigned long long id_of(CUcontext context) {
  unsigned long long id = 0;
  driver().CtxGetId(context, &id);
  return id;
}

TEST_F(DriverContract, CreatePushesAndSetReplacesTheTopAndSettingNullPops) {
  CUcontext first = create_context();
  CUcontext second = create_context();
  EXPECT_EQ(current_context(), second);
  driver().CtxSetCurrent(gpu().domain()->get());
  driver().CtxSetCurrent(nullptr);
  EXPECT_EQ(current_context(), first);
  on_new_thread([] { EXPECT_EQ(current_context(), nullptr); });
  driver().CtxDestroy(second);
  driver().CtxDestroy(first);
}

TEST_F(DriverContract, AResetEndsThePrimaryContextsIdAndARetainGivesANewOne) {
  CUcontext primary = nullptr;
  driver().DevicePrimaryCtxRetain(&primary, 0);
  const auto before = id_of(primary);
  ISOCTX_FOREIGN(DevicePrimaryCtxReset, 11000)(0);
  unsigned long long id = 0;
  EXPECT_EQ(driver().CtxGetId.unchecked(primary, &id), CUDA_ERROR_CONTEXT_IS_DESTROYED);

  CUcontext again = nullptr;
  driver().DevicePrimaryCtxRetain(&again, 0);
  EXPECT_EQ(again, primary);
  EXPECT_NE(id_of(again), before);
  driver().DevicePrimaryCtxRelease(0);
  driver().DevicePrimaryCtxRelease(0);
  EXPECT_FALSE(primary_is_active());
}

TEST_F(DriverContract, AnEventOnABlockingStreamComesAfterTheLegacyStreamsWork) {
  const TestModule module;
  Workspace legacy{Stream::from_native_handle(gpu().domain(), nullptr)};
  Gate gate{module, legacy};
  Event point{gpu().domain()};
  point.record(gpu().stream());
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(point.reached());
  EXPECT_TRUE(gate.open());
  point.synchronize();
}

TEST_F(DriverContract, ARealFreeWaitsForOtherStreamsButAStreamOrderedOneDoesNot) {
  const TestModule module;
  Workspace other{gpu().domain()};
  const Activation active = gpu().activate();
  CUdeviceptr memory = 0;
  ISOCTX_FOREIGN(MemAlloc, 3020)(&memory, 4 << 20);
  module.warm_up(gpu());

  Gate gate{module, other};
  std::ignore = gpu().allocate<int>(1024);
  gpu().synchronize();
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(100ms);
    EXPECT_TRUE(gate.open());
  }};
  ISOCTX_FOREIGN(MemFree, 3020)(memory);
  EXPECT_TRUE(gate.opened());
}

TEST_F(DriverContract, AWaitBreaksAnotherThreadsCaptureUnlessItIsRelaxedAndOnAStream) {
  CUstream stream = gpu().stream().get();
  const auto survives = [&](CUstreamCaptureMode mode, const std::function<CUresult()>& wait) {
    return capture_survives([&] {
      driver().CtxSetCurrent(gpu().domain()->get());
      driver().ThreadExchangeStreamCaptureMode(&mode);
      wait();
    });
  };
  const auto on_stream = [&] { return driver().StreamSynchronize.unchecked(stream); };
  EXPECT_FALSE(survives(CU_STREAM_CAPTURE_MODE_GLOBAL, on_stream));
  EXPECT_TRUE(survives(CU_STREAM_CAPTURE_MODE_RELAXED, on_stream));
  EXPECT_FALSE(survives(CU_STREAM_CAPTURE_MODE_RELAXED, driver().CtxSynchronize.unchecked));
}

TEST_F(DriverContract, PoolMemoryBelongsToNoContextAndOrdinaryHostMemoryHasNoType) {
  const auto buffer = gpu().allocate<int>(4);
  const auto ask = [](const void* pointer) {
    std::pair<unsigned, CUcontext> answer{};
    std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_CONTEXT};
    std::array<void*, 2> into{&answer.first, &answer.second};
    driver().PointerGetAttributes(asked.size(), asked.data(), into.data(), detail::address(pointer));
    return answer;
  };
  EXPECT_THAT(ask(buffer.data()), testing::Pair(CU_MEMORYTYPE_DEVICE, nullptr));
  EXPECT_THAT(ask(&buffer), testing::Pair(0, nullptr));
}

}  // namespace
}  // namespace isoctx::test
