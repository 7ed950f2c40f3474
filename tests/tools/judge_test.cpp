// What the audit makes of its observations.

#include "audit/judge.hpp"

#include <gmock/gmock.h>

namespace isoctx::audit {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Threads main_thread{0b001};
constexpr Threads workers{0b110};

Observation about(Topic topic, std::string_view symbol, Threads threads = workers) {
  Observation seen{.topic = topic, .threads = threads};
  seen.symbol.assign(symbol);
  return seen;
}

Observation conflict() {
  Observation seen = about(Topic::global, "step");
  seen.clashed_by_copy = seen.launchers = workers;
  return seen;
}

Observation table_of(Threads filler) {
  Observation seen = about(Topic::global, "table", filler);
  seen.set_by_copy = true;
  seen.launchers = workers;
  return seen;
}

Observation stall(double seconds) {
  Observation seen = about(Topic::stall, "cudaFree");
  seen.nanoseconds = static_cast<std::uint64_t>(seconds * 1e9);
  return seen;
}

Verdict of_a_second(const std::vector<Observation>& observations) {
  return judge(observations, 1, [](const Site& /*site*/) { return "here"; });
}

auto kind(const char* name) { return testing::Field(&tools::Finding::kind, name); }

TEST(Judge, OptionsAreRecommendedOnlyWithIsolation) {
  Observation handed_on = about(Topic::handed, "device memory");
  handed_on.count = 1;
  const Verdict modern = of_a_second({table_of(main_thread), handed_on});
  EXPECT_EQ(modern.model, "shared");
  EXPECT_THAT(modern.options, IsEmpty());

  const Verdict old = of_a_second({conflict(), table_of(main_thread), handed_on});
  EXPECT_EQ(old.model, "light");
  EXPECT_THAT(old.options, ElementsAre("--inherit", "table", "--keep-memory"));
  EXPECT_THAT(old.findings.front().threads, ElementsAre(1, 2));
}

TEST(Judge, SpeedAloneIsolatesOnlyAProgramWhoseThreadsShareNothing) {
  EXPECT_EQ(of_a_second({stall(0.5)}).model, "light");
  for (const Observation& shared :
       {about(Topic::handed, "graph"), about(Topic::managed, "total"), table_of(Threads{0b010})}) {
    EXPECT_EQ(of_a_second({stall(0.5), shared}).model, "shared") << shared.symbol.view();
  }
}

TEST(Judge, AManagedVariableIsAFindingOnlyWhereIsolationIsNeeded) {
  const Observation managed = about(Topic::managed, "total");
  EXPECT_THAT(of_a_second({managed}).findings, IsEmpty());
  EXPECT_THAT(of_a_second({managed, conflict()}).findings,
              ElementsAre(kind("global_conflict"), kind("managed_variable")));
}

TEST(Judge, WhatHarmsNobodyIsNoFinding) {
  Observation unused_default = conflict();
  unused_default.launchers = Threads{0b010};
  EXPECT_THAT(of_a_second({unused_default, stall(0.001), about(Topic::reset, "reset", main_thread)}).findings,
              IsEmpty());
}

}  // namespace
}  // namespace isoctx::audit
