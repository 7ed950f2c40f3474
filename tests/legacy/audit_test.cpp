// `isoctx audit` on the scenarios of audited.cu.

#include <regex>

#include "support/gpu_test.hpp"
#include "support/legacy_programs.hpp"

namespace isoctx::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The saved result, on one line, with the program's own output left out.
Outcome audit(const std::string& command) {
  return there("out=$(mktemp); trap 'rm $out' EXIT; isoctx audit --json $out -- " + command +
               " >/dev/null 2>&1; status=$?; tr -s ' \\n' ' ' <$out; exit $status");
}

std::vector<std::string> values_of(const std::string& key, const Outcome& result) {
  const std::regex member{'"' + key + R"re(": "([^"]*)")re"};
  return {std::sregex_token_iterator{result.output.begin(), result.output.end(), member, 1}, {}};
}

TEST(Audit, LeavesTheProgramsOutputAloneAndSaysThatItSawNoGpuWork) {
  EXPECT_EQ(there("echo in | isoctx audit -- cat 2>/dev/null").output, "in\n");
  EXPECT_THAT(audit("sh -c 'exit 3'"),
              ends(1, "exit status 3", "Any work on a GPU", R"("recommended_model": "shared")"));
  EXPECT_THAT(there("isoctx audit -- ./statically_linked"), ends(2, "without -static"));
}

struct Fault {
  std::string scenario;
  std::string kind;
  std::vector<std::string> symbols;
  std::string model;
  bool fails_plainly = false;

  friend std::ostream& operator<<(std::ostream& out, const Fault& fault) { return out << fault.scenario; }
};

class AuditOf : public GpuTest, public testing::WithParamInterface<Fault> {};

TEST_P(AuditOf, FindsTheFaultAndRecommendsWhatMakesTheProgramRight) {
  const auto& [scenario, kind, symbols, model, fails_plainly] = GetParam();
  const Outcome result = audit("./audited " + scenario);
  EXPECT_THAT(result, ends(fails_plainly ? 1 : 0));
  EXPECT_THAT(result.output,
              testing::ContainsRegex(R"(call_sites": \[ "(audited.cu|scenario.cuh):[0-9]+ in )"));
  EXPECT_THAT(values_of("kind", result), testing::Each(kind)) << result;
  EXPECT_THAT(values_of("symbol", result), testing::UnorderedElementsAreArray(symbols)) << result;
  EXPECT_THAT(values_of("recommended_model", result), testing::ElementsAre(model));
  if (model != "shared") {
    EXPECT_THAT(there(values_of("command", result).at(0)), ends(0, ": right"));
  }
}

TEST_P(AuditOf, FindsNothingInItsTwin) {
  const Outcome result = audit("env TWIN=1 ./audited " + GetParam().scenario);
  EXPECT_THAT(result, ends(0, R"("findings": [])", R"("recommended_model": "shared")"));
}

INSTANTIATE_TEST_SUITE_P(
    Faults, AuditOf,
    testing::Values(
        Fault{"set_differently", "global_conflict", {"step"}, "light", true},
        Fault{"written_by_kernels", "global_conflict", {"slots"}, "light", true},
        Fault{"summed_over_threads", "global_accumulator", {"slots"}, "shared"},
        Fault{"filled_by_main", "global_filled_once", {"step"}, "shared"},
        Fault{"attribute_set_differently", "attribute_conflict", {"fill(int*, int)"}, "light", true},
        Fault{"passed_on", "passed_between_threads", {"device memory", "stream", "event"}, "shared"},
        Fault{"reset_under_others", "reset", {"cudaDeviceReset"}, "light", true},
        Fault{"stalled_in_frees", "stall", {"cudaFree"}, "light"},
        Fault{"stalled_in_device_waits", "stall", {"cudaDeviceSynchronize"}, "light"},
        Fault{"stalled_in_the_default_stream", "stall", {"the default stream"}, "light"},
        Fault{"one_handle", "shared_handle", {"cuBLAS handle", "cuSPARSE handle"}, "shared"},
        Fault{"handles_in_a_loop", "made_in_a_loop", {"cuSPARSE handle"}, "shared"},
        Fault{"contexts_in_a_loop", "made_in_a_loop", {"context"}, "shared"},
        Fault{"a_stray_context", "stray_context", {"device 0"}, "shared"}),
    testing::PrintToStringParamName());

using AuditOnGpu = GpuTest;

TEST_F(AuditOnGpu, ItsCommandInheritsWhatMainFills) {
  const auto commands = values_of("command", audit("./audited filled_by_main_and_set_differently"));
  ASSERT_THAT(commands, testing::ElementsAre(HasSubstr("--model light --inherit step")));
  EXPECT_THAT(there(commands.front()), AllOf(ends(0, ": right"), says_nothing_of("isoctx")));
}

TEST_F(AuditOnGpu, NamesAManagedVariableOnlyIfTheProgramNeedsIsolation) {
  EXPECT_THAT(audit("./managed.static"), ends(0, R"("findings": [])"));
  EXPECT_THAT(values_of("kind", audit("./managed.static conflict")),
              testing::IsSupersetOf({"global_conflict", "managed_variable"}));
}

TEST_F(AuditOnGpu, AModernProgramGetsSharedAndNoAlarm) {
  EXPECT_THAT(audit("./audited a_modern_program"),
              ends(0, R"("findings": [])", R"("recommended_model": "shared")"));
}

TEST_F(AuditOnGpu, TheReportSurvivesACrash) {
  EXPECT_THAT(audit("./audited a_crash"), ends(1, "killed by SIGSEGV", "global_conflict"));
}

TEST_F(AuditOnGpu, NamesTheModulesThatItCouldNotInspect) {
  EXPECT_THAT(audit("../legacy_globals"), ends(0, "it is compressed"));
}

}  // namespace
}  // namespace isoctx::test
