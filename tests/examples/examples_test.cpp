#include <string>

#include "support/gpu_test.hpp"
#include "support/process.hpp"

namespace isoctx::test {
namespace {

class Example : public GpuTest, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Each, Example, testing::Values(ISOCTX_EXAMPLES),
                         [](const auto& example) { return example.param; });

TEST_P(Example, GetsItsResultRightUnderSharedAndIsolated) {
  if (!exists(program_folder() / GetParam())) GTEST_SKIP() << "it was not built";
  for (const std::string model : {"shared", "isolated"}) {
    const auto outcome = shell("cd \"$(mktemp -d)\" && ISOCTX_MODEL=" + model + " " + GetParam());
    EXPECT_EQ(outcome.status, 0) << model << ": " << outcome;
  }
}

using Timeline = GpuTest;

TEST_F(Timeline, AProfilerSeesTheRangesOfEachWorkload) {
  const std::string profiled =
      "NVTX_INJECTION64_PATH='" + (program_folder() / "../lib/libtest_profiler.so").string() + "' ";
  EXPECT_THAT(shell(profiled + "openmp_solve").output, testing::HasSubstr("[isoctx LU"));
  EXPECT_THAT(shell(profiled + "mri_gridding").output, testing::HasSubstr("[isoctx FFT"));
  EXPECT_THAT(shell(profiled + "harmonic_balance").output, testing::HasSubstr("[isoctx harmonic operator"));
}

using LegacyGlobals = GpuTest;

TEST_F(LegacyGlobals, AreCorruptedUnderSharedAndRightUnderIsolated) {
  EXPECT_THAT(shell("legacy_globals").output,
              testing::ContainsRegex("shared[ 0-9]+corrupted\nisolated +10 +20 +30 +40 +right"));
}

}  // namespace
}  // namespace isoctx::test
