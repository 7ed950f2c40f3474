#include <string>

#include "support/gpu_test.hpp"
#include "support/process.hpp"

namespace isoctx::test {
namespace {

using testing::HasSubstr;

/// The path of a file of this build's lib folder, quoted for the shell.
std::string in_lib(const std::string& file) {
  return testing::PrintToString((program_folder() / "../lib" / file).string());
}

class GuestLibrary : public testing::TestWithParam<const char*> {
 protected:
  static std::string library() { return in_lib(std::string{"lib"} + GetParam() + ".so"); }
};
INSTANTIATE_TEST_SUITE_P(Each, GuestLibrary, testing::Values("isoctx", "isoctx_workloads"),
                         [](const auto& library) { return library.param; });

TEST_P(GuestLibrary, ExportsNoSymbolButItsOwn) {
  const std::string symbols = "nm -D --defined-only -j " + library();
  ASSERT_THAT(shell(symbols).output, HasSubstr("\nisoctx_"));
  EXPECT_EQ(shell(symbols + " | grep -vE '^(_Z(N|NK|T[VIS]N)6isoctx|isoctx_)'").output, "");
}

TEST_P(GuestLibrary, ChangesNothingByLoadingAndLogsAroundTheHostsSpdlog) {
  // cuBLAS, which the workloads link, opens the driver when it is loaded. So the host has it already.
  const auto outcome = shell("LD_PRELOAD=$(ldd " + library() +
                             " | awk '/libcublas.so/ { print $3 }') LD_LIBRARY_PATH=" + in_lib("simulated") +
                             ":$LD_LIBRARY_PATH ISOCTX_LOG=info host_program " + library());
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.output, HasSubstr("isoctx: info: made shared context"));
}

TEST(Guest, HasNoInitialiserButTheCompilers) {
  EXPECT_THAT(shell("readelf -d " + in_lib("libisoctx.so")).output,
              testing::ContainsRegex("INIT_ARRAYSZ. +8 "));
}

using Hosts = GpuTest;

TEST_F(Hosts, PyTorchGetsRightResultsOnItsOwnStreamAndWorksAfterwards) {
  if (shell("python3 -c 'import importlib.util as u; assert u.find_spec(\"torch\")'").status != 0) {
    GTEST_SKIP() << "python3 has no torch";
  }
  const auto outcome =
      shell("python3 " + in_lib("pytorch_solve.py") + " " + in_lib("libisoctx_workloads.so"));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Hosts, TwoMpiRanksGiveTheResultOfOneProcess) {
  if (shell("command -v mpirun && command -v mpi_gridding").status != 0)
    GTEST_SKIP() << "MPI is not installed";
  // Open MPI asks for these in a container: the tests run as root there, perhaps on one core.
  const auto outcome = shell(
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
      "mpirun -n 2 mpi_gridding");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.output, HasSubstr("on 2 ranks match"));
}

}  // namespace
}  // namespace isoctx::test
