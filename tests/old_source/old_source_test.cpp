#include "support/gpu_test.hpp"
#include "support/process.hpp"

namespace isoctx::test {
namespace {

using OldSource = GpuTest;

MATCHER(Passes, "") { return arg.status == 0; }

TEST_F(OldSource, HasTheThreadCalls) { EXPECT_THAT(shell("old_program thread_calls"), Passes()); }
TEST_F(OldSource, HasTheRemovedDeviceProperties) { EXPECT_THAT(shell("old_program properties"), Passes()); }
TEST_F(OldSource, WorksFromC) { EXPECT_THAT(shell("old_program c"), Passes()); }
TEST_F(OldSource, CanUseCublasWithoutAHandle) { EXPECT_THAT(shell("old_program cublas"), Passes()); }
TEST_F(OldSource, MultipliesSparseMatricesAsTheCpuDoes) {
  EXPECT_THAT(shell("old_program products"), Passes());
}
TEST_F(OldSource, TransposesSparseMatricesAsTheCpuDoes) {
  EXPECT_THAT(shell("old_program transposes"), Passes());
}
TEST_F(OldSource, RefusesBadSparseSizes) { EXPECT_THAT(shell("old_program bad_sizes"), Passes()); }

TEST_F(OldSource, FindsSymbolsByName) {
  const auto outcome = shell("old_program names");
  EXPECT_THAT(outcome, Passes());
  EXPECT_THAT(outcome.output, testing::Not(testing::HasSubstr("isoctx:")));
}

TEST_F(OldSource, RefusesAnUnknownOrAmbiguousNameAloud) {
  const auto outcome = shell("old_program bad_names");
  EXPECT_THAT(outcome, Passes());
  EXPECT_THAT(outcome.output,
              testing::ContainsRegex("no device .* named \"wieghts\".*2 device .* named \"twin\""));
}

}  // namespace
}  // namespace isoctx::test
