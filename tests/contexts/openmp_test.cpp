#include <omp.h>

#include <isoctx/thread_contexts.hpp>
#include <mutex>
#include <set>

#include "support/gpu_test.hpp"

namespace isoctx::test {
namespace {

using OpenMpTest = ModelTest;
ISOCTX_FOR_EACH_MODEL(OpenMpTest);

TEST_P(OpenMpTest, EveryMemberOfEveryRegionHasAContextToItselfAndTheCountStaysBounded) {
  ThreadContexts contexts{{.model = model(), .settings = settings()}};
  std::mutex mutex;
  std::set<std::uint64_t> occupied;
  std::atomic<int> visits = 0;
  const auto member = [&] {
    const auto gpu = contexts.enter();
    const auto id = gpu.context().id();
    EXPECT_EQ(current_context(), gpu.context().get());
    EXPECT_EQ(contexts.enter().context(), gpu.context());
    EXPECT_TRUE((std::scoped_lock{mutex}, occupied.insert(id).second));
    EXPECT_THAT(gpu->download(gpu->upload(std::array{id})), testing::ElementsAre(id));
    const std::scoped_lock lock{mutex};
    occupied.erase(id);
    ++visits;
  };

  omp_set_dynamic(0);
  omp_set_max_active_levels(2);
  constexpr int rounds = 6;
  for (int round = 0; round < rounds; ++round) {
    for (const int threads : {4, 2, 8}) {
      omp_set_num_threads(threads);
#pragma omp parallel
      member();
    }
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
      member();
#pragma omp section
      member();
    }
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    member();
  }
  EXPECT_EQ(visits, rounds * (4 + 2 + 8 + 2 + 4));
  // The runtime ends surplus threads without waiting, so one may hold its context while a new one starts.
  EXPECT_LE(contexts.size(), 2 * 8);
}

}  // namespace
}  // namespace isoctx::test
