#include <isoctx/detail/driver.hpp>
#include <isoctx/event.hpp>
#include <isoctx/log.hpp>
#include <limits>
#include <numeric>
#include <random>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"
#include "support/neighbours.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using testing::Each;
using WorkspaceTest = ModelTest;
using IsolatedWorkspace = GpuTest;
ISOCTX_FOR_EACH_MODEL(WorkspaceTest);

std::vector<int> counting(std::size_t size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TEST_P(WorkspaceTest, RoundTripsAnySizeFromOrdinaryAndPinnedMemory) {
  for (const std::size_t size : {0, 1, 1001, 262'144, 1'500'001}) {
    const auto values = counting(size);
    EXPECT_TRUE(gpu().download(gpu().upload(values)) == values) << size;

    auto pinned = gpu().allocate_pinned<int>(size);
    std::ranges::copy(values, pinned.begin());
    const auto uploaded = gpu().upload(pinned);
    std::ranges::fill(pinned, 0);
    auto copied = gpu().allocate<int>(size);
    gpu().copy(uploaded, copied);
    gpu().download(copied, pinned);
    EXPECT_TRUE(std::ranges::equal(pinned, values)) << size;
  }
}

TEST_P(WorkspaceTest, AnUploadHasReadItsSourceWhenItReturnsEvenBehindASlowKernel) {
  const TestModule module;
  module.warm_up(gpu());
  Gate gate{module, gpu()};
  std::vector<Buffer<int>> buffers;
  std::vector<int> host(100);
  for (int i = 0; i < 50; ++i) {
    std::ranges::fill(host, i);
    buffers.push_back(gpu().upload(host));
  }
  EXPECT_TRUE(gate.open());
  for (int i = 0; i < 50; ++i) EXPECT_THAT(gpu().download(buffers[i]), Each(i));
}

TEST_P(WorkspaceTest, AnEmptyDownloadLeavesTheUploadsBeforeItAlone) {
  const TestModule module;
  module.warm_up(gpu());
  auto first = gpu().upload(std::array{0});
  gpu().synchronize();
  Gate gate{module, gpu()};
  gpu().upload(std::array{1}, first);
  EXPECT_THAT(gpu().download(Buffer<int>{}), testing::IsEmpty());
  const auto second = gpu().upload(std::array{2});
  EXPECT_TRUE(gate.open());
  EXPECT_THAT(gpu().download(first), testing::ElementsAre(1));
}

TEST_P(WorkspaceTest, AStagedUploadRefusesToBecomePartOfAGraph) {
  auto cell = gpu().allocate<int>(1);
  const Activation active = gpu().activate();
  CUstream stream = gpu().stream().get();
  ISOCTX_FOREIGN(StreamBeginCapture, 10010)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_THAT([&] { gpu().upload(std::array{1}, cell); }, throws<InvalidArgument>("graph", "upload_async"));
  CUgraph graph = nullptr;
  ISOCTX_FOREIGN(StreamEndCapture, 10000)(stream, &graph);
  ISOCTX_FOREIGN(GraphDestroy, 10000)(graph);
}

TEST_P(WorkspaceTest, RefusesBadRangesBeforeQueuingAnything) {
  auto buffer = gpu().allocate<int>(4);
  std::vector<int> host(5);
  EXPECT_THAT([&] { gpu().upload(host, buffer); }, throws<InvalidArgument>("20 bytes into 16"));
  EXPECT_THAT([&] { gpu().zero(DeviceSpan{host.data(), host.size()}); },
              throws<InvalidArgument>("not device"));
  EXPECT_THAT([&] { gpu().zero(DeviceSpan{buffer.data(), 1 << 30}); },
              throws<InvalidArgument>("allocation ends"));
  EXPECT_THAT([&] { std::ignore = gpu().allocate<int>(std::numeric_limits<std::size_t>::max() / 2); },
              throws<InvalidArgument>("more than memory can address"));

  gpu().zero(DeviceSpan{buffer.data(), buffer.size()});
  EXPECT_THAT(gpu().download(buffer), Each(0));
}

TEST_P(WorkspaceTest, AFullDeviceGivesATypedErrorAndKeepsWorking) {
  EXPECT_THAT(
      [&] { std::ignore = gpu().allocate<std::byte>(4 * gpu().device().memory_bytes); },
      throws<OutOfMemory>("cuMemAllocFromPoolAsync", "CUDA_ERROR_OUT_OF_MEMORY", "device 0", "smaller"));
  EXPECT_EQ(gpu().download(gpu().upload(counting(3))), counting(3));
}

TEST_P(WorkspaceTest, AReceivedBufferHoldsWhatItsOldStreamWasStillWriting) {
  const TestModule module;
  Workspace receiver{make_context()};
  module.warm_up(gpu());
  auto buffer = gpu().upload(counting(64));
  const int* before = buffer.data();
  Gate gate{module, gpu()};
  module.fill(gpu(), buffer, 42);

  const auto received = receiver.receive(std::move(buffer));
  EXPECT_EQ(received.data() == before, model() != Model::isolated) << "copied only where it must be";
  gate.open();
  EXPECT_THAT(receiver.download(received), Each(42));
}

TEST_P(WorkspaceTest, ABufferDroppedUnderASlowKernelIsNotLentToOthersMeanwhile) {
  const TestModule module;
  module.warm_up(gpu());
  std::vector<Workspace> others;
  for (int i = 0; i < 16; ++i) module.warm_up(others.emplace_back(gpu().domain()));
  Gate gate{module, gpu()};
  module.fill(gpu(), gpu().allocate<int>(1024), -1);

  const auto mark = [](std::size_t worker, const Buffer<int>& buffer) {
    return static_cast<int>(buffer.size() * 16 + worker);
  };
  std::vector<std::vector<Buffer<int>>> kept(others.size());
  together(others.size(), [&](std::size_t i) {
    std::minstd_rand random{i + 1};
    for (int round = 0; round < 12; ++round) {
      kept[i].push_back(others[i].allocate<int>(1 + random() % 85 * 12 + round));
      module.fill(others[i], kept[i].back(), mark(i, kept[i].back()));
      if (random() % 2 == 0) kept[i].erase(kept[i].begin());
    }
  });
  gate.open();
  gpu().synchronize();
  for (std::size_t i = 0; i < others.size(); ++i) {
    for (const auto& buffer : kept[i]) EXPECT_THAT(others[i].download(buffer), Each(mark(i, buffer)));
  }
}

TEST_P(WorkspaceTest, PinnedMemoryIsReusedButNotWhileItsStreamMayTouchIt) {
  const TestModule module;
  module.warm_up(gpu());
  constexpr std::size_t size = 50'000;
  auto first = gpu().allocate_pinned<int>(size);
  const int* address = first.data();
  Gate gate{module, gpu()};
  first = {};
  const auto second = gpu().allocate_pinned<int>(size);
  EXPECT_NE(second.data(), address);
  gate.open();
  gpu().synchronize();
  EXPECT_EQ(gpu().allocate_pinned<int>(size).data(), address);
}

TEST_P(WorkspaceTest, FreeingNeitherWaitsForABlockedHostCallbackNorLendsItsMemory) {
  const Workspace other{gpu().domain()};
  std::latch resume{1};
  auto buffer = gpu().upload(counting(8));
  auto pinned = gpu().allocate_pinned<int>(8);
  const Activation active = gpu().activate();
  ISOCTX_FOREIGN(LaunchHostFunc, 10000)(
      gpu().stream().get(), [](void* latch) { static_cast<std::latch*>(latch)->wait(); }, &resume);
  const std::array<const void*, 2> freed{buffer.data(), pinned.data()};
  buffer = {};
  pinned = {};
  const auto others = other.allocate<int>(8);
  const auto others_pinned = other.allocate_pinned<int>(8);
  EXPECT_THAT(freed,
              testing::Each(testing::AllOf(testing::Ne(others.data()), testing::Ne(others_pinned.data()))));
  Event end{gpu().domain()};
  end.record(gpu().stream());
  EXPECT_FALSE(end.reached());
  resume.count_down();
  end.synchronize();
}

TEST_P(WorkspaceTest, AnotherThreadsGraphCaptureNeitherStopsItNorIsBrokenByIt) {
  const TestModule module;
  expect_capture_survives([&] { module.warm_up(gpu()), gpu().synchronize(); });
}

TEST_P(WorkspaceTest, ItsStreamAndTheDefaultStreamWaitForEachOther) {
  const TestModule module;
  Workspace plain{Stream::from_native_handle(gpu().domain(), nullptr)};
  auto buffer = gpu().allocate<int>(32);
  module.warm_up(gpu());
  module.warm_up(plain);
  int value = 0;
  for (const auto& [first, second] : {std::pair{&gpu(), &plain}, std::pair{&plain, &gpu()}}) {
    Gate gate{module, *first};
    module.fill(*first, buffer, -1);
    module.fill(*second, buffer, ++value);
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    EXPECT_TRUE(gate.open());
    first->synchronize();
    EXPECT_THAT(second->download(buffer), Each(value));
  }
}

TEST_P(WorkspaceTest, AdoptsARawStreamButNotOneThatDiffersByThread) {
  Workspace adopter{Stream::from_native_handle(gpu().domain(), gpu().stream().get())};
  EXPECT_EQ(adopter.stream().get(), gpu().stream().get());
  EXPECT_EQ(gpu().download(adopter.upload(counting(9))), counting(9));
  EXPECT_THAT([&] { std::ignore = Stream::from_native_handle(gpu().domain(), CU_STREAM_PER_THREAD); },
              throws<InvalidArgument>("cudaStreamPerThread"));
}

TEST_F(IsolatedWorkspace, RefusesTheResourcesOfAnotherContextAndNamesBoth) {
  const Context first{{.model = Model::isolated}};
  const Context second{{.model = Model::isolated}};
  Workspace owner{first};
  Workspace stranger{second};
  const auto buffer = owner.upload(counting(4));
  const auto first_name = "context " + std::to_string(first.id());

  EXPECT_THAT([&] { std::ignore = stranger.download(buffer); },
              throws<WrongContext>(first_name, second.domain()->name()));
  EXPECT_THAT([&] { Event{first}.record(stranger.stream()); },
              throws<WrongContext>(first_name, second.domain()->name()));
  EXPECT_THAT([&] { std::ignore = Stream::from_native_handle(second, owner.stream().get()); },
              throws<WrongContext>(testing::PrintToString(first.get()), second.domain()->name()));

  CUdeviceptr raw = 0;
  const ContextGuard guard{first};
  ISOCTX_FOREIGN(MemAlloc, 3020)(&raw, 16);
  EXPECT_THAT([&] { stranger.zero(DeviceSpan{detail::pointer(raw), 16}); },
              throws<WrongContext>(testing::PrintToString(first.get()), second.domain()->name()));

  EXPECT_EQ(owner.download(buffer), counting(4));
  EXPECT_EQ(stranger.download(stranger.upload(counting(4))), counting(4));
}

TEST_F(IsolatedWorkspace, ABufferOutlivesItsContextsHandleAndIsFreedOnAThreadThatNeverUsedCuda) {
  std::weak_ptr<Domain> domain;
  auto buffer = [&] {
    Workspace maker{Context{{.model = Model::isolated}}};
    domain = maker.domain();
    return maker.upload(counting(1000));
  }();
  EXPECT_FALSE(domain.expired());
  on_new_thread([&] {
    buffer = {};
    EXPECT_EQ(current_context(), nullptr);
  });
  EXPECT_TRUE(domain.expired());
  EXPECT_FALSE(primary_is_active());
}

TEST_P(WorkspaceTest, ModuleGlobalsAreCommonOnlyUnderShared) {
  const TestModule module;
  Workspace other{make_context()};
  module.add(gpu(), 100);
  gpu().synchronize();
  module.add(other, 20);
  const bool common = model() == Model::shared;
  EXPECT_EQ(module.total(other), initial_total + (common ? 120 : 20));
  EXPECT_EQ(module.total(gpu()), initial_total + (common ? 120 : 100));
  EXPECT_THAT([&] { module.launch(gpu(), "absent", {}); }, throws<CudaError>("'absent'", "mangled"));
}

TEST_F(IsolatedWorkspace, LogsToTheHostsSinkAtTheChosenLevel) {
  std::vector<std::string> lines;
  set_log_sink([&](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); });
  std::ignore = make_context();
  EXPECT_THAT(lines, testing::IsEmpty());
  set_log_level(LogLevel::info);
  std::ignore = make_context();
  set_log_level(LogLevel::warn);
  set_log_sink({});
  EXPECT_THAT(lines, testing::Contains(testing::HasSubstr("made shared context")));
}

}  // namespace
}  // namespace isoctx::test
