// The programs as a user runs them.

#include <cmath>
#include <csignal>

#include "results/result.hpp"
#include "saved_results.hpp"
#include "scratch.hpp"
#include "system/child.hpp"

namespace isoctx::tools {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string no_gpu = "export CUDA_VISIBLE_DEVICES=; ";
const std::string small_sizes =
    " --order 5 --systems 70 --frames 3 --grid 18 --points 50 --coils 3 --rows 99 --products 5 --repeats 1";

/// Runs shell commands in a scratch folder, with the programs on the PATH.
class Shell : public test::Scratch {
 public:
  [[nodiscard]] Exit run(const std::string& script) const {
    return run_program({"sh", "-c", R"(unset ISOCTX_MODEL; PATH="$1:$PATH"; cd "$2"; )" + script, "sh",
                        beside_executable("."), path("")},
                       {.timeout_seconds = 120});
  }

  /// The output of a script that must succeed.
  std::string output(const std::string& script) const {
    const Exit exit = run(script);
    EXPECT_TRUE(exit.succeeded()) << script << ": " << exit.describe() << "\n" << exit.output.text();
    return exit.output.text();
  }

  [[nodiscard]] Result result(const std::string& script) const {
    output(script + " --json out.json");
    return from_json(read("out.json"), "out.json");
  }
};

TEST(Command, EveryHelpHasExamplesAndTheVersionIsShown) {
  const Shell shell;
  for (const char* name : {"isoctx", "isoctx info", "isoctx compare", "isoctx report", "isoctx-bench"}) {
    EXPECT_THAT(shell.output(name + std::string{" --help"}), HasSubstr("Examples:"));
  }
  EXPECT_EQ(shell.output("isoctx --version"), "isoctx " ISOCTX_VERSION "\n");
}

TEST(Command, StartsWithoutLoadingTheWorkloadsOrTheirMathLibraries) {
  const auto loaded_by = [](const std::string& program) {
    return Shell{}.output("LD_TRACE_LOADED_OBJECTS=1 " + program);
  };
  EXPECT_THAT(loaded_by("isoctx-compare"), HasSubstr("isoctx_workloads"));
  EXPECT_THAT(loaded_by("isoctx"), testing::Not(testing::ContainsRegex("isoctx_workloads|cublas|lapack")));
}

TEST(Command, NeverReplacesAnInputOrAnotherResultAndKeepsAFilesPermissions) {
  const Shell shell;
  const std::string matrix = "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n";
  shell.write("m.mtx", matrix);
  EXPECT_EQ(
      shell.run(no_gpu + "mkdir d; cd d; isoctx compare harmonic --matrix ../m.mtx --json ../d/../m.mtx")
          .status,
      2);
  EXPECT_EQ(shell.read("m.mtx"), matrix);
  EXPECT_EQ(shell.run(no_gpu + "isoctx compare lu --json x --csv x").status, 2);
  EXPECT_EQ(shell.output(no_gpu + "touch x; chmod 600 x; isoctx compare --json x" + small_sizes +
                         " >/dev/null 2>&1; stat -c %a x"),
            "600\n");
}

TEST(Command, NeverReplacesTheProgramOrWhatItReads) {
  const Shell shell;
  shell.write("in", "data");
  shell.output("cp /bin/true program");
  for (const char* script :
       {"audit --json program -- ./program", "compare --csv in -- ./program in",
        "compare --csv in -- ./program --input=in", "audit --html in -- ./program <in"}) {
    EXPECT_EQ(shell.run(no_gpu + "isoctx " + script).status, 2) << script;
  }
  EXPECT_EQ(shell.output("cmp program /bin/true; cat in"), "data");
}

TEST(Command, OneFileThatFailsCostsNeitherTheOthersNorTheTable) {
  const Shell shell;
  const Exit exit = shell.run(no_gpu + "isoctx compare --json /dev/full --csv out.csv" + small_sizes);
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.output.text(), HasSubstr("steady time"));
  EXPECT_THAT(shell.read("out.csv"), HasSubstr("harmonic"));
}

TEST(Command, AResultOnStandardOutputComesAlone) {
  const std::string text = Shell{}.output(no_gpu + "isoctx compare --json /dev/stdout" + small_sizes);
  EXPECT_THAT(from_json(text, "the output").cells, testing::SizeIs(9));
}

TEST(Command, AnAuditTellsHowTheProgramEndedWhateverTheSignals) {
  const Shell shell;
  EXPECT_THAT(shell.run("env --ignore-signal=CHLD isoctx audit -- sh -c 'exit 3'").errors.text(),
              HasSubstr("exit status 3"));
  EXPECT_THAT(shell.run("isoctx audit -- sh -c 'kill -34 $$'").errors.text(),
              HasSubstr("killed by signal 34"));
  const Exit unstarted = shell.run("echo '#!/absent' >script; chmod +x script; isoctx audit -- ./script");
  EXPECT_EQ(unstarted.status, 2);
  EXPECT_THAT(unstarted.errors.text(), AllOf(HasSubstr("cannot run"), testing::Not(HasSubstr("findings"))));
}

TEST(Command, AProgramThatWantsTheTerminalFailsAndDoesNotHang) {
  const Exit exit = Shell{}.run(
      no_gpu + R"(script -qec "isoctx compare --models shared -- sh -c 'stty sane </dev/tty'" /dev/null)");
  EXPECT_FALSE(exit.timed_out);
  EXPECT_THAT(exit.output.text(), HasSubstr("/dev/tty"));
}

TEST(Command, SavesItsResultWhateverBecomesOfItsStandardStreams) {
  const Shell shell;
  const std::string compare = no_gpu + "isoctx compare lu --order 4 --systems 8 --repeats 1 --json ";
  EXPECT_EQ(shell.run(compare + "closed.json <&-").status, 0);
  EXPECT_EQ(shell.run(compare + "full.json >/dev/full").status, 1);
  // Unbuffered, each write fails at once, beginning with the note that there is no GPU.
  shell.output(no_gpu +
               "stdbuf -o0 isoctx compare lu --order 4 --systems 8 --repeats 1 --json bare.json "
               ">/dev/full 2>&1; test -s bare.json");
  shell.output(compare + "piped.json | true; test -s piped.json -a -s full.json");
}

TEST(Command, ATimeoutAlsoEndsOrphansWithASessionOfTheirOwn) {
  const Shell shell;
  EXPECT_EQ(shell
                .run(no_gpu + "isoctx compare --models shared --timeout 0.3 -- sh -c '(setsid sh -c \"sleep "
                              "1; touch survived\" &); sleep 5'; sleep 1.2; test -e survived")
                .status,
            1);
}

TEST(Command, BadInputGetsItsCauseAndStatusTwoAndLeavesNoFile) {
  const Shell shell;
  shell.write("wide.mtx", "%%MatrixMarket matrix coordinate real general\n1 2 1\n1 1 1\n");
  shell.write("huge.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1e200\n");
  shell.write("many.mtx", "%%MatrixMarket matrix coordinate real general\n9 9 400000000\n");
  shell.write("comma.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1,5\n");
  for (const auto& [script, cause] : std::vector<std::pair<std::string, std::string>>{
           {"isoctx", "compare"},
           {"isoctx compare --colour", "--colour"},
           {"isoctx compare ./a.out", "goes after --"},
           {"isoctx compare --models shared,lite", "shared, isolated, light"},
           {"ISOCTX_MODEL=lite isoctx compare", "shared, isolated, light"},
           {"isoctx compare --threads 1,0", "--threads: 0 is not a whole number from 1 to 256"},
           {"isoctx compare --threads 4x", "4x"},
           {"isoctx run ./a.out", "goes after --"},
           {"isoctx compare --json --html=x", "looks like an option"},
           {"isoctx compare --timeout nan", "--timeout"},
           {"isoctx compare --json none/out.json", "cannot write none/out.json"},
           {"isoctx compare lu --order 8192 --systems 100000000", "host memory"},
           {"isoctx compare lu --matrix wide.mtx", "--matrix is for harmonic"},
           {"isoctx compare harmonic --json out.json --matrix wide.mtx", "square"},
           {"isoctx compare harmonic --json out.json --matrix comma.mtx", "comma.mtx, line 3"},
           {"isoctx compare harmonic --matrix huge.mtx", "scale it"},
           {"isoctx compare harmonic --matrix many.mtx", "the limit is 16"},
           {"isoctx compare --check true", "need a program"},
           {"isoctx compare --", "must follow"},
           {"isoctx compare -- ./none", "cannot run ./none"},
           {"isoctx compare --models cpu -- true", "cpu"},
           {"isoctx compare --threads 2 -- true", "--threads"},
           {"isoctx info -- true", "takes no program"},
           {"isoctx report", "one saved result"},
           {"isoctx report wide.mtx", "wide.mtx is not a result"},
           {"isoctx-bench --matrix many.mtx", "the limit is 16"},
           {"isoctx-bench --matrix wide.mtx", "square"},
           {"isoctx-bench --only typo", "typo"}}) {
    const Exit exit = shell.run(script);
    EXPECT_EQ(exit.status, 2) << script;
    EXPECT_THAT(exit.errors.text(), HasSubstr(cause)) << script;
  }
  EXPECT_EQ(shell.names().size(), 4U);
}

TEST(Command, WithNoGpuCompareSaysSoAndFillsTheCpuColumnAlone) {
  const Shell shell;
  const Exit exit =
      shell.run(no_gpu + "isoctx compare --json out.json --csv out.csv --html out.html" + small_sizes);
  ASSERT_TRUE(exit.succeeded()) << exit.describe();
  EXPECT_THAT(exit.output.text(), AllOf(testing::StartsWith("No GPU"), testing::Not(HasSubstr("\033"))));
  EXPECT_EQ(exit.errors.text(), "");
  const Result result = from_json(shell.read("out.json"), "out.json");
  EXPECT_THAT(result.cells,
              AllOf(testing::SizeIs(9), testing::Each(AllOf(testing::Field(&Cell::model, "cpu"),
                                                            testing::Field(&Cell::correct, true)))));
  EXPECT_THAT(shell.read("out.csv"), HasSubstr(R"("gridding","cpu",8,)"));
  EXPECT_THAT(shell.read("out.html"), HasSubstr("<svg"));
}

TEST(Command, WithNoGpuInfoSaysWhyAndWhatNeedsOneFails) {
  const Shell shell;
  EXPECT_THAT(shell.output(no_gpu + "isoctx info"), HasSubstr("no model works"));
  EXPECT_EQ(shell.run(no_gpu + "isoctx compare --models shared" + small_sizes).status, 1);
  EXPECT_EQ(shell.run(no_gpu + "isoctx-bench").status, 1);
}

TEST(Command, WithNoDriverInfoSaysToInstallIt) {
  const Exit exit = Shell{}.run("touch libcuda.so.1; LD_LIBRARY_PATH=$PWD isoctx info");
  EXPECT_THAT(exit.output.text() + exit.errors.text(),
              AllOf(HasSubstr("no NVIDIA driver"), HasSubstr("install it")));
}

TEST(Command, AMatrixIsDescribedAfterExpansionAndSumming) {
  const Shell shell;
  shell.write("a.mtx",
              "%%MatrixMarket matrix coordinate complex hermitian\n3 3 3\n1 1 2 0\n3 1 1 4\n3 1 2 0\n");
  const Result result = shell.result("isoctx compare harmonic --models cpu --threads 2 --matrix a.mtx");
  ASSERT_TRUE(result.input);
  EXPECT_EQ(result.input->rows, 3);
  EXPECT_EQ(result.input->entries, 3);
  EXPECT_DOUBLE_EQ(result.input->norm, std::sqrt(54));
}

TEST(Command, AMatrixWithoutEntriesOrRowsIsValid) {
  const Shell shell;
  for (const char* sizes : {"4 4 0", "0 0 0"}) {
    shell.write("a.mtx", std::string{"%%MatrixMarket matrix coordinate real general\n"} + sizes);
    EXPECT_TRUE(
        shell.result("isoctx compare harmonic --models cpu --threads 2 --repeats 1 --matrix a.mtx").sound());
  }
}

TEST(Command, ATerminalGetsProgressAndColourUnlessNoColorIsSet) {
  const Shell shell;
  const std::string on_terminal =
      "TERM=xterm script -qec 'isoctx compare lu --systems 9 --models cpu --repeats 1' /dev/null";
  EXPECT_THAT(shell.output("NO_COLOR= " + on_terminal),
              AllOf(HasSubstr("[3/3] lu cpu x8"), HasSubstr("\033[32m✓")));
  EXPECT_THAT(shell.output("NO_COLOR=1 " + on_terminal),
              AllOf(HasSubstr("✓"), testing::Not(HasSubstr("\033[0m"))));
}

TEST(Command, AFailedCellGivesStatusOneAndIsStillSaved) {
  const Shell shell;
  EXPECT_EQ(shell
                .run("isoctx compare lu --systems 9 --models cpu --threads 1 --repeats 100000 --timeout 0.05 "
                     "--json a.json")
                .status,
            1);
  EXPECT_THAT(shell.read("a.json"), HasSubstr("timed out"));
}

TEST(Command, CtrlCEndsTheRunningCellAndLeavesNoFile) {
  const Shell shell;
  const Exit exit = shell.run(
      R"sh((until grep -ls "^PPid:.$$\$" /proc/[0-9]*/status | xargs grep -ls '^Name:.isoctx' >cell; do sleep 0.02; done
            kill -INT $$) &
           exec env --default-signal=INT isoctx compare lu --systems 64 --models cpu --repeats 100000 --json a.json)sh");
  EXPECT_EQ(exit.signal, SIGINT);
  EXPECT_TRUE(test::ends(shell.read("cell").substr(std::string{"/proc/"}.size())));
  EXPECT_THAT(shell.names(), testing::ElementsAre("cell"));
}

TEST(Command, AProgramRunsUnderEveryModelWithItsInputAndIsChecked) {
  const Shell shell;
  shell.write("input", "given\n");
  shell.output("isoctx compare --repeats 1 --check 'diff - input' --json out.json -- cat <input");
  EXPECT_THAT(from_json(shell.read("out.json"), "out.json").cells,
              AllOf(testing::SizeIs(all_models.size()), testing::Each(testing::Field(&Cell::correct, true))));
}

TEST(Command, ARunOptionReachesRun) {
  const Exit exit =
      Shell{}.run(no_gpu + "isoctx compare --models shared --repeats 1 --run-option=--gpus=0 -- true");
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.errors.text(), HasSubstr("--gpus: 0 is not"));
}

TEST(Command, ReportShowsASavedResultAndTheChangesBetweenTwo) {
  const Shell shell;
  shell.write("a.json", test::saved_comparison);
  EXPECT_THAT(shell.output("isoctx report a.json --json b.json"), HasSubstr("5.00 times as fast"));
  EXPECT_THAT(shell.output("isoctx report a.json b.json --html changes.html"), HasSubstr("noise"));
  EXPECT_THAT(shell.read("changes.html"), HasSubstr("harmonic shared x4"));
}

using CommandOnGpu = test::GpuTest;

TEST_F(CommandOnGpu, InfoNamesTheCardAndTheModelsThatWork) {
  EXPECT_THAT(Shell{}.output("isoctx info"),
              AllOf(HasSubstr(device(0).name), testing::ContainsRegex("isolated +✓"), HasSubstr("MPS")));
}

TEST_F(CommandOnGpu, EveryWorkloadIsRightUnderEveryModel) {
  const Result result = Shell{}.result("isoctx compare --threads 2" + small_sizes);
  EXPECT_EQ(result.provenance.device, device(0).name);
  ASSERT_EQ(result.cells.size(), 15U);
  for (const Cell& cell : result.cells) EXPECT_EQ(cell.correct, true) << cell.workload << " " << cell.model;
  EXPECT_GT(result.cells[1].device_bytes, result.cells[0].device_bytes) << "two contexts against one";
}

TEST_F(CommandOnGpu, BothSidesOfTheBenchmarkAreRight) {
  const Result result = Shell{}.result("isoctx-bench --sweep --points 9");
  EXPECT_THAT(result.rows, AllOf(testing::SizeIs(9), testing::Each(testing::Field(&Score::correct, true))));
}

TEST_F(CommandOnGpu, AGpuThatDoesNotExistIsBadInput) {
  EXPECT_EQ(Shell{}.run("isoctx compare --device 999" + small_sizes).status, 2);
}

}  // namespace
}  // namespace isoctx::tools
