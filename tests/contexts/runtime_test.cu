// isoctx beside the real CUDA runtime and libraries.

#include <barrier>
#include <isoctx/cublas.hpp>
#include <isoctx/cufft.hpp>
#include <isoctx/cusolver.hpp>
#include <isoctx/cusparse.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/gridding.hpp>
#include <isoctx/isoctx.hpp>
#include <isoctx/runtime.hpp>
#include <set>

#include "support/endings.hpp"
#include "support/gpu_test.hpp"
#include "support/test_module.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using RuntimeTest = ModelTest;
using DeviceTest = GpuTest;
ISOCTX_FOR_EACH_MODEL(RuntimeTest);
using RuntimeInOneCucontext = ModelTest;
INSTANTIATE_TEST_SUITE_P(Models, RuntimeInOneCucontext,
                         testing::Values(Model::shared, Model::light, Model::partitioned),
                         testing::PrintToStringParamName());

__global__ void nothing() {}

double norm_of_3_4(Workspace& gpu, double scale) {
  const auto x = gpu.upload(std::array{3 * scale, 4 * scale});
  double norm = 0;
  check(cublasDnrm2(cublas(gpu), 2, x.data(), 1, &norm));
  return norm;
}

/// The transform of a constant, whose first element is the sum.
float sum_by_fft(Workspace& gpu, float value) {
  const Activation active = gpu.activate();
  auto data = gpu.upload(std::vector(15 * 20, cufftComplex{value, 0}));
  check(cufftExecC2C(cufft(gpu, {.extents = {15, 20}}), data.data(), data.data(), CUFFT_FORWARD));
  return gpu.download(data).front().x;
}

int use_every_library(Workspace& gpu) {
  const Activation active = gpu.activate();
  std::ignore = cusparse(gpu);
  std::ignore = cusolver(gpu);
  return norm_of_3_4(gpu, 1) == 5 && std::abs(sum_by_fft(gpu, 1) - 300) < 1e-3 ? 1 : 0;
}

TEST_P(RuntimeTest, ExitAndReturnFromMainAreQuietWithStaticHandlesOfEveryLibrary) {
  expect_quiet_endings<use_every_library>({.threads = 1, .model = model(), .settings = settings()});
}

TEST_P(RuntimeTest, AfterCudaDeviceResetNewHandlesWorkAndOldOnesGoQuietly) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [this] {
    std::optional<Workspace> old{make_context()};
    bool right = use_every_library(*old) == 1;
    check(cudaFree(nullptr));
    // The driver refuses to reset a context that has partitions.
    right &= cudaDeviceReset() == cudaSuccess || model() == Model::partitioned;
    right &= use_every_library(gpu()) == 1;
    old.reset();
    std::exit(right && use_every_library(gpu()) == 1 ? 0 : 1);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "^$");
}

TEST_P(RuntimeTest, TheProgramsStreamsAndEventsOutliveAContextAndCudaSetDeviceInItsGuard) {
  on_new_thread([&] {
    cudaStream_t stream = nullptr;
    cudaEvent_t event = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaEventCreate(&event));
    CUcontext before = current_context();
    {
      Workspace own{make_context()};
      const ContextGuard guard{Context::from_native_handle(own.domain()->get())};
      check(cudaSetDevice(0));
      EXPECT_FLOAT_EQ(sum_by_fft(own, 1), 300);
    }
    EXPECT_EQ(current_context(), before);
    nothing<<<1, 1, 0, stream>>>();
    EXPECT_EQ(cudaEventRecord(event, stream), cudaSuccess);
    EXPECT_EQ(cudaEventSynchronize(event), cudaSuccess);
  });
}

TEST_P(RuntimeTest, AFailedLaunchReachesItsOwnFutureAndNotTheNextTask) {
  WorkerPool pool{{.threads = 1, .model = model(), .settings = settings()}};
  auto failed = pool.submit([](Workspace&) { nothing<<<1, 4096>>>(); });
  EXPECT_THAT([&] { failed.get(); }, throws<CudaError>("of the task", "cudaErrorInvalid"));
  EXPECT_EQ(pool.submit([](Workspace&) { return cudaPeekAtLastError(); }).get(), cudaSuccess);
}

TEST_P(RuntimeTest, EachThreadHasItsOwnHandlesAndReusedOnesComeWithDefaults) {
  const Context context = make_context();
  const auto expect_state = [](Workspace& own, bool device_pointers) {
    std::array<cudaStream_t, 3> streams{};
    check(cublasGetStream(cublas(own), &streams[0]));
    check(cusparseGetStream(cusparse(own), &streams[1]));
    check(cusolverDnGetStream(cusolver(own), &streams[2]));
    EXPECT_THAT(streams, testing::Each(own.stream().get()));
    cublasPointerMode_t mode{};
    check(cublasGetPointerMode(cublas(own), &mode));
    EXPECT_EQ(mode == CUBLAS_POINTER_MODE_DEVICE, device_pointers);
  };
  std::barrier meet{2};
  together(2, [&](std::size_t i) {
    const ContextGuard guard{context};
    Workspace own{context};
    check(cublasSetPointerMode(cublas(own), i == 0 ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
    meet.arrive_and_wait();
    expect_state(own, i == 0);
    check(cublasSetPointerMode(cublas(own), CUBLAS_POINTER_MODE_DEVICE));
    meet.arrive_and_wait();
  });
  const ContextGuard guard{context};
  Workspace later{context};
  expect_state(later, false);
  EXPECT_DOUBLE_EQ(norm_of_3_4(later, 1), 5);
}

TEST_P(RuntimeTest, EqualFftsAreRightAcrossContextsAndThreads) {
  Workspace other{make_context()};
  for (Workspace* own : {&gpu(), &other, &gpu()}) EXPECT_FLOAT_EQ(sum_by_fft(*own, 2), 600);
  together(8, [&](std::size_t i) {
    Workspace own{other.domain()};
    for (int round = 0; round < 10; ++round)
      EXPECT_FLOAT_EQ(sum_by_fft(own, static_cast<float>(i)), 300.0F * i);
  });
}

TEST_P(RuntimeTest, TwoHundredThreadsInTurnUseEveryLibraryThroughOneHandleOfEach) {
  ThreadContexts contexts{{.model = model(), .settings = settings()}};
  std::set<std::tuple<cublasHandle_t, cusparseHandle_t, cusolverDnHandle_t, cufftHandle>> used;
  std::vector<std::size_t> free;
  for (int i = 0; i < 200; ++i) {
    on_new_thread([&] {
      const auto own = contexts.enter();
      EXPECT_DOUBLE_EQ(norm_of_3_4(*own, i), 5.0 * i);
      used.emplace(cublas(*own), cusparse(*own), cusolver(*own), cufft(*own, {.extents = {15, 20}}));
      free.push_back(detail::free_device_bytes());
    });
  }
  EXPECT_EQ(used.size(), 1);
  EXPECT_EQ(contexts.size(), 1);
  EXPECT_GE(free.back(), free.at(1));
}

TEST_P(RuntimeInOneCucontext, SixtyFourWorkersUseCublasThroughFourHandles) {
  WorkerPool pool{
      {.threads = 64, .model = model(), .settings = {.max_handles = 4, .launches = Launches::isoctx_only}}};
  std::vector<Future<cublasHandle_t>> used;
  for (int i = 0; i < 512; ++i) {
    used.push_back(pool.submit([i](Workspace& own) {
      EXPECT_DOUBLE_EQ(norm_of_3_4(own, i), 5.0 * i);
      return cublas(own);
    }));
  }
  std::set<cublasHandle_t> handles;
  for (auto& handle : used) handles.insert(handle.get());
  EXPECT_EQ(handles.size(), 4);
}

TEST_F(DeviceTest, AWorkloadNeitherRepeatsItsOwnEarlierErrorNorTakesThePrograms) {
  using Complex = Gridding::Complex;
  const Gridding gridding{{.height = 1, .width = 1, .samples = 1}};
  const std::array<SparseIndex, 1> origin{};
  const std::array<Complex, 1> two{2};
  const auto store = [&] {
    return StoredMatrices{gpu(), gridding.shape().matrix(), HostCoo{origin, origin, two}};
  };
  const StoredMatrices stored = store();
  const auto grid = gpu().upload(two);
  auto sample = gpu().allocate<Complex>(1);

  // A capture that has been broken refuses every launch.
  const Activation active = gpu().activate();
  cudaStream_t stream = gpu().stream().get();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  ASSERT_NE(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_THAT([&] { gridding.forward(gpu(), stored, grid, sample); }, throws<CudaError>("cudaLaunchKernel"));
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  const StoredMatrices again = store();
  gridding.forward(gpu(), again, grid, sample);
  EXPECT_THAT(gpu().download(sample), testing::ElementsAre(4.0F));
  EXPECT_EQ(cudaGetLastError(), cudaErrorStreamCaptureInvalidated);
}

TEST_F(DeviceTest, FreedBuffersMakeRoomForALargerOneAtOnce) {
  const Activation active = gpu().activate();
  const std::size_t quarter = detail::free_device_bytes() / 4;
  {
    const auto part = [&] { return gpu().allocate<std::byte>(quarter); };
    std::array parts{part(), part(), part()};
    for (auto& buffer : parts) gpu().zero(buffer);
  }
  EXPECT_EQ(gpu().allocate<std::byte>(7 * quarter / 2).size(), 7 * quarter / 2);
}

TEST_F(DeviceTest, APoolThatDoesNotFitSaysWhatItNeedsAndLeavesRoomForASmallerOne) {
  const Activation active = gpu().activate();
  const auto isolated = [](std::size_t threads) {
    return PoolOptions{.threads = threads, .model = Model::isolated};
  };
  const std::size_t before = detail::free_device_bytes();
  const std::size_t each = before - (WorkerPool{isolated(1)}, detail::free_device_bytes());
  void* ballast = nullptr;
  check(cudaMalloc(&ballast, before - 5 * each / 2));
  const UniqueHandle<void*, cudaFree> owned{ballast};
  EXPECT_THAT([&] { WorkerPool{isolated(4)}; },
              throws<OutOfMemory>("only 2 of 4", "the rest need", "are free"));
  EXPECT_EQ(WorkerPool{isolated(2)}.size(), 2);
}

TEST_F(DeviceTest, PartitionsRunOnDisjointMultiprocessorsOfTheNumberAskedFor) {
  const TestModule kernels;
  std::vector<Workspace> partitions;
  std::set<int> all;
  for (const unsigned wanted : {8, 16}) {
    auto& own = partitions.emplace_back(
        Context{{.model = Model::partitioned,
                 .settings = {.multiprocessors = wanted, .launches = Launches::isoctx_only}}});
    auto places = own.allocate<int>(2048);
    kernels.launch(own, "locate", {.blocks = {2048, 1, 1}, .threads = {256, 1, 1}}, places.data());
    const auto used = own.download(places);
    EXPECT_EQ(std::set(used.begin(), used.end()).size(), wanted);
    all.insert(used.begin(), used.end());
  }
  EXPECT_EQ(all.size(), 24);
}

TEST_F(DeviceTest, EventsTimeTheWorkBetweenThem) {
  const TestModule kernels;
  kernels.warm_up(gpu());
  Event start{gpu().domain(), Timing::on};
  Event end{gpu().domain(), Timing::on};
  start.record(gpu().stream());
  start.synchronize();
  {
    const Gate gate{kernels, gpu()};
    end.record(gpu().stream());
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
  end.synchronize();
  EXPECT_THAT(end.since(start).count(), testing::AllOf(testing::Gt(0.019), testing::Lt(4)));
}

}  // namespace
}  // namespace isoctx::test
