#include "support/gpu_test.hpp"

#include <cstdlib>
#include <tuple>

namespace isoctx::test {

void GpuTest::SetUp() {
  try {
    std::ignore = device_count();
  } catch (const Unavailable& error) {
    if (std::getenv("ISOCTX_REQUIRE_GPU") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
  before_ = current_context();
}

void GpuTest::TearDown() {
  gpu_.reset();
  if (before_) {
    EXPECT_EQ(current_context(), *before_);
  }
}

Workspace& GpuTest::gpu() {
  if (!gpu_) gpu_.emplace(make_context());
  return *gpu_;
}

}  // namespace isoctx::test
