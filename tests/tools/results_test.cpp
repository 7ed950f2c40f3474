#include <algorithm>

#include "results/document.hpp"
#include "results/measurement.hpp"
#include "results/terminal.hpp"
#include "saved_results.hpp"
#include "support/gpu_test.hpp"

namespace isoctx::tools {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string on_terminal(const Document& document) {
  testing::internal::CaptureStdout();
  print(document);
  return testing::internal::GetCapturedStdout();
}

Cell timed_cell(const char* model, double seconds, std::optional<double> spread = 0, bool correct = true) {
  return {.model = model, .seconds = seconds, .spread = spread, .correct = correct};
}

TEST(Measurement, AnOutlierMovesNeitherMedianNorSpread) {
  const Measurement time = summarize({4, 1000, 1, 3, 2});
  EXPECT_EQ(time.median, 3);
  EXPECT_EQ(time.spread, 1);
  EXPECT_EQ(summarize({7}).spread, 0);
}

TEST(Measurement, ARateKeepsTheRelativeSpread) {
  const Measurement rate = Measurement{2, 0.1}.rate(100);
  EXPECT_DOUBLE_EQ(rate.median, 50);
  EXPECT_DOUBLE_EQ(rate.spread, 2.5);
}

TEST(Measurement, QuantitiesHaveThreeDigitsInAFittingUnit) {
  EXPECT_EQ(quantity(58e-9, "s"), "58.0 ns");
  EXPECT_EQ(quantity(0.99996e-3, "s"), "1.00 ms");
  EXPECT_EQ(quantity(1234, "s"), "1234 s");
  EXPECT_EQ(quantity(4.6e-6, "s/frame"), "4.60 us/frame");
  EXPECT_EQ(quantity(771e3, "1/s"), "771 k/s");
  EXPECT_EQ(quantity(3 << 20, 3 << 18, "B"), "3 MiB ±25%");
  EXPECT_EQ(quantity(3 << 20, std::nullopt, "B"), "3 MiB");
}

TEST(Verdict, NamesTheFastestRightCellUnlessTheDifferenceIsNoise) {
  const auto of = [](const std::vector<Cell>& rivals) { return verdict(rivals); };
  EXPECT_EQ(of({timed_cell("a", 4), timed_cell("b", 2), timed_cell("wrong", 1, 0, false)}),
            "b, 2.00 times as fast as a");
  EXPECT_EQ(of({timed_cell("a", 1.2, 0.1), timed_cell("b", 1, 0.1), timed_cell("c", 9)}),
            "a = b within noise, 9.00 times as fast as c");
  EXPECT_EQ(of({timed_cell("a", 1), timed_cell("b", 1.01)}), "a = b: the difference is noise");
  EXPECT_EQ(of({timed_cell("a", 1, 0, false), timed_cell("b", 2)}), "b, the only right one");
  EXPECT_THAT(of({timed_cell("a", 1, {}), timed_cell("b", 2, {})}),
              testing::StartsWith("a, in a single run"));
  EXPECT_EQ(of({timed_cell("a", 1, 0, false), Cell{}}), "none is right");
}

TEST(SavedResult, AComparisonOfSchemaOneShowsEveryFigure) {
  const Result result = from_json(test::saved_comparison, "a.json");
  EXPECT_FALSE(result.sound());
  EXPECT_EQ(on_terminal(lay_out(result)),
            "isoctx  0.1.0\n"
            "date    2027-01-02T10:00:00Z\n"
            "GPU     Some GPU\n"
            "driver  580.0, CUDA 13.0\n"
            "MPS     active, so the GPU is not time-sliced among isolated contexts\n"
            "input   a.mtx: 3 x 3, 7 entries, norm 2.5\n"
            "wait    spin\n"
            "\n"
            "harmonic: 64 products\n"
            "threads                      shared  isolated            cpu\n"
            "      4  steady time  ✓ 2.00 ms ±5%  ✗ failed  ✓ 10.0 ms ±0%\n"
            "         set-up              250 ms         -        20.0 ms\n"
            "         CPU time           8.00 ms         -        40.0 ms\n"
            "         GPU memory         512 MiB         -              -\n"
            "         fastest      shared, 5.00 times as fast as cpu\n"
            "isolated with 4 threads: timed out\n");
}

TEST(SavedResult, ABenchmarkOfSchemaOneOpensAndASkippedRowIsNoFailure) {
  const Result result = from_json(test::saved_benchmark, "a.json");
  EXPECT_TRUE(result.sound());
  EXPECT_THAT(on_terminal(lay_out(result)),
              AllOf(HasSubstr("4.00     < 5  ✓         50% memory  cuBLAS"), HasSubstr("2.00 M/s"),
                    HasSubstr("1 at or above target, 1 below, 0 wrong or failed, 1 skipped")));
}

TEST(SavedResult, AnAuditOfSchemaOneEndsWithItsRecommendation) {
  EXPECT_THAT(on_terminal(lay_out(from_json(test::saved_audit, "a.json"))),
              testing::EndsWith("program     ./solver in.dat\n"
                                "ended with  exit status 0\n"
                                "\n"
                                "global: table<float>\n"
                                "threads  1, 3\n"
                                "seen     They wrote different values.\n"
                                "at       fill(int)+0x10\n"
                                "         main+0x20\n"
                                "change   Run it under light.\n"
                                "\n"
                                "Recommendation\n"
                                "findings  1\n"
                                "model     light\n"
                                "run       isoctx run --model light -- ./solver in.dat\n"
                                "not seen  Globals of one module.\n"));
}

TEST(SavedResult, SavingAgainKeepsEveryKeyAndValue) {
  const auto squeezed = [](std::string text) {
    std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
    return text;
  };
  for (const char* saved : {test::saved_comparison, test::saved_benchmark, test::saved_audit}) {
    EXPECT_EQ(squeezed(to_json(from_json(saved, "a.json"))), squeezed(saved));
  }
}

TEST(SavedResult, OnlyTheFixedKeysAreNeededAndUnknownOnesAreIgnored) {
  const Result result = from_json(R"({"schema": 1, "new": [], "cells": [
      {"workload": "lu", "model": "next", "threads": 2, "seconds": 1, "correct": true, "new": 0}]})",
                                  "a.json");
  EXPECT_THAT(to_html(lay_out(result)), HasSubstr("✓ 1.00 s"));
}

TEST(SavedResult, OtherFilesAreRefusedWithTheCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "line 1"},
           {"[1]", "no \"schema\""},
           {R"({"schema": 2, "cells": []})", "schema 2"},
           {R"({"schema": 1})", R"(no "cells")"},
           {R"({"schema": 1, "cells": null})", "not in a list"},
           {R"({"schema": 1, "findings": []})", "recommended_model"},
           {R"({"schema": 1, "cells": [{"workload": "lu"}]})", "lacks \"model\""},
           {R"({"schema": 1, "device": 3, "rows": []})", "must be string"},
           {std::string(100'000, '['), "nested"}}) {
    EXPECT_THAT([&json = text] { (void)from_json(json, "a.json"); },
                test::throws<InvalidArgument>("a.json", cause));
  }
}

TEST(Changes, TellBetterFromWorseByTheUnitAndBothFromNoise) {
  const Result before = from_json(test::saved_benchmark, "a.json");
  Result after = before;
  after.provenance.device = "Another GPU";
  after.rows[0].ours = 4e-5;
  after.rows[1].ours = 6e6;
  after.rows[2].id = "new";
  EXPECT_THAT(on_terminal(lay_out_changes(before, after)),
              AllOf(HasSubstr("Some GPU -> Another GPU"), HasSubstr("2.00 times worse"),
                    HasSubstr("3.00 times better"), HasSubstr("only in A"), HasSubstr("only in B")));
  EXPECT_THAT(on_terminal(lay_out_changes(before, before)),
              AllOf(HasSubstr("noise"), Not(HasSubstr("times"))));
}

TEST(Changes, GiveNoFactorForSingleRunsOrWrongResults) {
  for (const Cell& cell : {Cell{.correct = true}, Cell{.spread = 0, .correct = false}}) {
    Result before{.cells = {cell}};
    Result after = before;
    before.cells[0].seconds = 1;
    after.cells[0].seconds = 9;
    EXPECT_THAT(on_terminal(lay_out_changes(before, after)), Not(HasSubstr("times")));
  }
}

TEST(Changes, AreNotDrawnBetweenDifferentProblems) {
  const Result before = from_json(test::saved_comparison, "a.json");
  Result after = before;
  after.cells[0].problem = "1 product";
  after.cells[1].correct = true;
  EXPECT_THAT(on_terminal(lay_out_changes(before, after)),
              AllOf(HasSubstr("not comparable"), HasSubstr("now right")));
  EXPECT_THROW((void)lay_out_changes(before, from_json(test::saved_benchmark, "b.json")), InvalidArgument);
}

TEST(Changes, SayWhichFindingsHaveGoneAndWhichAreNew) {
  const Result before = from_json(test::saved_audit, "a.json");
  Result after = before;
  after.audit->findings[0].symbol = "other";
  after.audit->recommended_model = "shared";
  EXPECT_THAT(
      on_terminal(lay_out_changes(before, after)),
      AllOf(HasSubstr("table<float>  gone"), HasSubstr("other         new"), HasSubstr("light -> shared")));
}

TEST(Outputs, CsvOfAnAuditHasTheRecommendationWithOrWithoutFindings) {
  Result result = from_json(test::saved_audit, "a.json");
  EXPECT_THAT(to_csv(result),
              AllOf(HasSubstr(R"("global","table<float>","1; 3",)"), HasSubstr(R"(,"light",)")));
  result.audit->findings.clear();
  EXPECT_THAT(to_csv(result), HasSubstr(R"(,"light",)"));
}

TEST(Outputs, NamesStayText) {
  const std::string name = "=<script>\"a\",\033[2J\xFF";
  const Result result{.provenance = {.device = name, .settings = {{name, name}}},
                      .cells = {{.workload = name,
                                 .model = name,
                                 .threads = 1,
                                 .seconds = 1,
                                 .device_bytes = 1,
                                 .correct = true,
                                 .items = 1,
                                 .item_name = name,
                                 .problem = name,
                                 .note = name}}};
  EXPECT_THAT(to_html(lay_out(result)),
              AllOf(Not(HasSubstr("<script")), HasSubstr("=&#60;script&#62;&#34;a&#34;")));
  EXPECT_THAT(to_csv(result), AllOf(Not(HasSubstr("\"=")), HasSubstr("\n\"'=<script>\"\"a\"\",")));
  EXPECT_THAT(on_terminal(lay_out(result)), Not(HasSubstr("\033")));
  EXPECT_EQ(from_json(to_json(result), "a.json").cells[0].model, "=<script>\"a\",\033[2J\uFFFD");
}

TEST(Outputs, CsvHasAHeaderAndALineForEachCellWithItsProvenance) {
  const std::string csv = to_csv(from_json(test::saved_comparison, "a.json"));
  EXPECT_EQ(std::ranges::count(csv, '\n'), 4);
  EXPECT_THAT(csv, HasSubstr(",rows,cols,entries,norm"));
  EXPECT_THAT(csv, AllOf(testing::StartsWith("workload,model,threads,seconds,"),
                         HasSubstr(R"("harmonic","isolated",4,,,,,,,false,64,)"),
                         HasSubstr(R"("Some GPU","580.0, CUDA 13.0",true,"wait=spin")")));
}

TEST(Outputs, ThePageHasBothChartsAndFetchesNothing) {
  EXPECT_THAT(to_html(lay_out(from_json(test::saved_comparison, "a.json"))),
              AllOf(HasSubstr("<title>shared: 32.0 k/s</title>"), HasSubstr("512 MiB</text>"),
                    Not(HasSubstr("src=")), Not(HasSubstr("href=")), Not(HasSubstr("url("))));
}

}  // namespace
}  // namespace isoctx::tools
