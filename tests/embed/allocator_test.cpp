#include <isoctx/allocator.hpp>
#include <isoctx/detail/driver.hpp>
#include <map>
#include <memory>
#include <vector>

#include "support/foreign.hpp"
#include "support/gpu_test.hpp"

namespace isoctx::test {
namespace {

/// Serves from the driver, `misalignment` bytes past an aligned address, and keeps account.
struct Accountant final : Allocator {
  void* allocate(std::size_t bytes, CUstream stream) override {
    if (full) return nullptr;
    CUdeviceptr memory = 0;
    ISOCTX_FOREIGN(MemAlloc, 3020)(&memory, bytes + 2 * alignment);
    void* const given = detail::pointer(memory + alignment - memory % alignment + misalignment);
    last_stream = stream;
    live[given] = bytes;
    starts[given] = memory;
    return given;
  }

  void deallocate(void* memory, std::size_t bytes, CUstream stream) override {
    EXPECT_EQ(live.at(memory), bytes);
    live.erase(memory);
    last_stream = stream;
    detail::driver().StreamSynchronize(stream);
    ISOCTX_FOREIGN(MemFree, 3020)(starts.at(memory));
  }

  std::map<void*, std::size_t> live;
  std::map<void*, CUdeviceptr> starts;
  CUstream last_stream = nullptr;
  std::size_t misalignment = 0;
  bool full = false;
};

class HostAllocator : public ModelTest {
 protected:
  std::shared_ptr<Accountant> host = std::make_shared<Accountant>();

  [[nodiscard]] Context served() const {
    return Context{{.model = model(), .settings = {.launches = Launches::isoctx_only, .allocator = host}}};
  }
};
ISOCTX_FOR_EACH_MODEL(HostAllocator);

TEST_P(HostAllocator, ServesABufferAndGetsItBackOnItsLastStream) {
  const Context context = served();
  Workspace first{context};
  Workspace second{context};
  auto buffer = first.upload(std::vector{1, 2, 3});
  EXPECT_THAT(host->live, testing::ElementsAre(testing::Pair(buffer.data(), 12)));
  EXPECT_EQ(host->last_stream, first.stream().get());

  EXPECT_THAT(second.download(second.receive(std::move(buffer))), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(host->live, testing::IsEmpty());
  EXPECT_EQ(host->last_stream, second.stream().get());
}

TEST_P(HostAllocator, GetsItsMemoryBackWhenABufferMovesToAContextWithout) {
  Workspace hosted{served()};
  const auto moved = gpu().receive(hosted.upload(std::vector{1, 2, 3}));
  EXPECT_THAT(host->live, testing::IsEmpty());
  EXPECT_THAT(gpu().download(moved), testing::ElementsAre(1, 2, 3));
}

TEST_P(HostAllocator, FailsClearlyWhenItIsFullOrMisaligns) {
  const Workspace hosted{served()};
  host->misalignment = 8;
  EXPECT_THAT([&] { return hosted.allocate<int>(1); }, throws<InvalidArgument>("not aligned"));
  EXPECT_THAT(host->live, testing::IsEmpty());
  host->full = true;
  EXPECT_THAT([&] { return hosted.allocate<int>(1); }, throws<OutOfMemory>("allocator"));
}

}  // namespace
}  // namespace isoctx::test
