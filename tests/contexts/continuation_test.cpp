// A program of its own, since Boost.Thread's version must be the same throughout one.
#define BOOST_THREAD_VERSION 4

#include <isoctx/isoctx.hpp>

#include "support/gpu_test.hpp"

namespace isoctx::test {
namespace {

using NewerBoostThread = GpuTest;

TEST_F(NewerBoostThread, FuturesTakeContinuationsAndKeepTheTypeOfAnError) {
  WorkerPool pool{{.threads = 1}};
  auto doubled = pool.submit([](Workspace& own) { return own.download(own.upload(std::array{21})).at(0); })
                     .then([](boost::future<int> value) { return 2 * value.get(); });
  EXPECT_EQ(doubled.get(), 42);
  EXPECT_THROW(pool.submit([](Workspace& /*own*/) { throw WrongContext{"mine"}; }).get(), WrongContext);
}

}  // namespace
}  // namespace isoctx::test
