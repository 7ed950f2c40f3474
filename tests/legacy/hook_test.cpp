// The hooks under driver-API code, which needs no GPU.

#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/event.hpp>
#include <isoctx/legacy.hpp>
#include <vector>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using Hooks = ModelTest;
INSTANTIATE_TEST_SUITE_P(Models, Hooks, testing::Values(Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

CUevent foreign_event() {
  CUevent event = nullptr;
  ISOCTX_FOREIGN(EventCreate, 2000)(&event, CU_EVENT_DISABLE_TIMING);
  return event;
}

/// Runs `work` on a new thread that is isolated, and has named the primary context as old code does.
void on_isolated_thread(Model model, const Context& primary, const auto& work) {
  on_new_thread([&] {
    isolate_this_thread(model);
    ISOCTX_FOREIGN(CtxSetCurrent, 4000)(primary.get());
    work();
  });
}

/// A handle whose insides come from the program's own code.
struct OwnHandle {
  OwnHandle() = default;
  ~OwnHandle() { ISOCTX_FOREIGN(EventDestroy, 4000)(event); }
  OwnHandle(const OwnHandle&) = delete;
  OwnHandle& operator=(const OwnHandle&) = delete;
  void reset(CUstream stream) const { ISOCTX_FOREIGN(EventRecord, 2000)(event, stream); }

  CUevent event = foreign_event();
};

TEST_P(Hooks, APooledHandleOutlivesTheContextThatMadeIt) {
  const Context primary{{.model = Model::shared}};
  CUevent made = Workspace{make_context()}.handle<OwnHandle>().event;
  Workspace next{make_context()};
  const Activation active = next.activate();
  detail::driver().EventSynchronize(made);
  EXPECT_NO_THROW(std::ignore = next.handle<OwnHandle>());
}

TEST_P(Hooks, NewHandlesAtTheAddressesOfAnEndedThreadsAreNotTakenForThose) {
  const Context primary{{.model = Model::shared}};
  for (const bool by_isoctx : {false, true}) {
    on_isolated_thread(model(), primary, [] {
      for (int i = 0; i < 20; ++i) foreign_event();
    });
    on_new_thread([&] {
      const ContextGuard guard{primary};
      std::vector<Event> kept;
      for (int i = 0; i < 20; ++i) {
        CUevent event = by_isoctx ? kept.emplace_back(primary).get() : foreign_event();
        EXPECT_EQ(ISOCTX_FOREIGN(EventQuery, 2000).unchecked(event), CUDA_SUCCESS);
      }
    });
  }
}

TEST_P(Hooks, AnEventOfAnEndedThreadStopsTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [this] {
    const Context primary{{.model = Model::shared}};
    CUevent event = nullptr;
    on_isolated_thread(model(), primary, [&] { event = foreign_event(); });
    ISOCTX_FOREIGN(EventSynchronize, 2000)(event);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(1), "an event .* ended with the thread");
}

TEST_P(Hooks, AFreeAndADeviceWaitPassAnotherThreadsKernel) {
  const Context primary{{.model = Model::shared}};
  const TestModule module;
  module.warm_up(gpu());
  const auto free_and_wait = [] {
    CUdeviceptr memory = 0;
    ISOCTX_FOREIGN(MemAlloc, 3020)(&memory, 4096);
    ISOCTX_FOREIGN(MemFree, 3020)(memory);
    ISOCTX_FOREIGN(CtxSynchronize, 2000)();
  };
  on_isolated_thread(model(), primary, free_and_wait);  // Making a new partition waits for every kernel.
  Gate gate{module, gpu()};
  on_isolated_thread(model(), primary, free_and_wait);
  EXPECT_TRUE(gate.open());
}

TEST_P(Hooks, ThreadsInOneContextEachHaveTheirOwnPerThreadStream) {
  const TestModule module;
  module.warm_up(gpu());
  const Activation active = gpu().activate();
  Event held{gpu().domain()};
  Workspace other{make_context()};
  module.warm_up(other);
  const Gate gate{module, other};
  held.record(other.stream());
  ISOCTX_FOREIGN(StreamWaitEvent, 3020)(CU_STREAM_PER_THREAD, held.get(), 0);
  const auto query = ISOCTX_FOREIGN(StreamQuery, 2000).unchecked;
  EXPECT_EQ(query(CU_STREAM_PER_THREAD), CUDA_ERROR_NOT_READY);
  on_new_thread([&] {
    const Activation also = gpu().activate();
    EXPECT_EQ(query(CU_STREAM_PER_THREAD), CUDA_SUCCESS);
  });
}

using HooksOnEveryDevice = ModelTest;
INSTANTIATE_TEST_SUITE_P(Models, HooksOnEveryDevice,
                         testing::Values(Model::isolated, Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

TEST_P(HooksOnEveryDevice, AThreadKeepsAContextAndADefaultStreamOnEachAsItMovesBetweenThem) {
  const TestModule module;
  std::vector<Context> primaries;
  primaries.reserve(device_count());
  for (int device = 0; device < device_count(); ++device)
    primaries.emplace_back(ContextOptions{.model = Model::shared, .device = device});
  on_isolated_thread(model(), primaries.front(), [&] {
    std::vector<CUdeviceptr> cells(primaries.size());
    for (int device = 0; device < device_count(); ++device) {
      ISOCTX_FOREIGN(CtxSetCurrent, 4000)(primaries[device].get());
      EXPECT_EQ(current_context() == primaries[device].get(), model() != Model::isolated);
      ISOCTX_FOREIGN(MemAlloc, 3020)(&cells[device], sizeof device);
      ISOCTX_FOREIGN(MemcpyHtoD, 3020)(cells[device], &device, sizeof device);
    }
    for (int device = 0; device < device_count(); ++device) {
      // A device wait that reached the primary context itself would wait for this kernel.
      Workspace neighbour{primaries[device]};
      Gate gate{module, neighbour};
      ISOCTX_FOREIGN(CtxSetCurrent, 4000)(primaries[device].get());
      ISOCTX_FOREIGN(CtxSynchronize, 2000)();
      int read = -1;
      ISOCTX_FOREIGN(MemcpyDtoH, 3020)(&read, cells[device], sizeof read);
      EXPECT_TRUE(gate.open());
      EXPECT_EQ(read, device);
      EXPECT_EQ(detail::facts_of(detail::pointer(cells[device])).device, device);
      EXPECT_EQ(detail::facts_of(detail::pointer(cells[device])).context, current_context());
    }
  });
}

}  // namespace
}  // namespace isoctx::test
