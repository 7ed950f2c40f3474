#include "matrix_market/matrix_market.hpp"

#include <zlib.h>

#include <sstream>

#include "scratch.hpp"

namespace isoctx::tools {
namespace {

using Entries = std::vector<MatrixEntry>;
using namespace std::complex_literals;

Matrix parse(const std::string& text) {
  std::istringstream stream{text};
  return read_matrix_market(stream, "m.mtx");
}

std::string banner(const std::string& kind) { return "%%MatrixMarket matrix " + kind + "\n"; }

const std::string real_banner = banner("coordinate real general");
const std::string clean_file = real_banner + "2 3 3\n1 1 150\n2 1 -0.25\n2 3 0\n";
const Entries clean_entries{{0, 0, 150}, {1, 0, -0.25}, {1, 2, 0}};

void expect_refusal(const std::string& text, int line, const std::string& cause) {
  EXPECT_THAT([&] { (void)parse(text); },
              test::throws<InvalidArgument>("m.mtx, line " + std::to_string(line) + ":", cause))
      << text.substr(0, 200);
}

TEST(MatrixMarket, ReadsACleanFileAndKeepsItsExplicitZeros) {
  const Matrix matrix = parse(clean_file);
  EXPECT_EQ(matrix.rows, 2);
  EXPECT_EQ(matrix.cols, 3);
  EXPECT_FALSE(matrix.is_complex);
  EXPECT_EQ(matrix.entries, clean_entries);
  EXPECT_DOUBLE_EQ(matrix.frobenius_norm(), std::hypot(150, 0.25));
}

TEST(MatrixMarket, UntidyFilesGiveTheSameMatrixAsACleanOne) {
  const std::string body = clean_file.substr(real_banner.size());
  const std::vector<std::string> untidy{
      "%%MATRIXMARKET Matrix COORDINATE Real GENERAL\n" + body,
      clean_file.substr(1),
      "\xEF\xBB\xBF" + clean_file,
      "\n \n" + clean_file + "\n\t\n",
      "%%MatrixMarket matrix coordinate real general\r\n2 3 3\r\n1 1 150\r\n2 1 -0.25\r\n2 3 0\r\n",
      "%%MatrixMarket matrix coordinate real general\r2 3 3\r1 1 150\r2 1 -0.25\r2 3 0\r",
      real_banner + "\t2\t3\t3\n\n  1 \t1   150  \n\n2 1 -0.25\n2 3 0",
      real_banner + "% Größe \xFF\n%" + std::string(1 << 20, 'x') + "\n" + body + "% end",
      real_banner + "2 3 3 % sizes\n1 1 150%first\n% between\n2 1 -0.25\n2 3 0\n",
      real_banner + "2\u00A03\u00A03\n\u00A01 1\u00A0 150\n2 1 -0.25\n2 3 0\n",
      real_banner + "+2 3 3\n+1 01 +1.5D+02\n2 1 -.25d0\n2 3 0.\n",
      real_banner + "2 3 3\n1.0e+00 1.0 1.5+002\n2 1 -25.0-002\n2 3 1e-999\n",
      real_banner + "2 3 5\n2 3 1\n1 1 100\n2 1 -0.25\n1 1 50\n2 3 -1\n"};
  for (const std::string& text : untidy) EXPECT_EQ(parse(text).entries, clean_entries) << text.substr(0, 200);
}

TEST(MatrixMarket, EitherTriangleGivesTheWholeMatrix) {
  const auto expect_both = [](const std::string& kind, const char* lower, const char* upper,
                              const Entries& whole) {
    for (const char* triangle : {lower, upper}) {
      EXPECT_EQ(parse(banner("coordinate " + kind) + triangle).entries, whole) << kind << triangle;
    }
  };
  expect_both("integer symmetric", "2 2 2\n1 1 7\n2 1 3", "2 2 2\n1 2 3\n1 1 7",
              {{0, 0, 7}, {0, 1, 3}, {1, 0, 3}});
  expect_both("pattern symmetric", "2 2 1\n2 1", "2 2 1\n1 2", {{0, 1, 1}, {1, 0, 1}});
  expect_both("real skew-symmetric", "2 2 1\n2 1 3", "2 2 1\n1 2 -3", {{0, 1, -3}, {1, 0, 3}});
  expect_both("complex symmetric", "2 2 1\n2 1 1 2", "2 2 1\n1 2 1 2", {{0, 1, 1.0 + 2i}, {1, 0, 1.0 + 2i}});
  expect_both("complex hermitian", "2 2 1\n2 1 1 2", "2 2 1\n1 2 1 -2", {{0, 1, 1.0 - 2i}, {1, 0, 1.0 + 2i}});
}

TEST(MatrixMarket, ArraysGoDownEachColumn) {
  EXPECT_EQ(parse(banner("array real general") + "2 3\n1\n2\n3\n4\n5\n6").entries,
            (Entries{{0, 0, 1}, {0, 1, 3}, {0, 2, 5}, {1, 0, 2}, {1, 1, 4}, {1, 2, 6}}));
  EXPECT_EQ(parse(banner("array integer symmetric") + "2 2\n1\n2\n3").entries,
            (Entries{{0, 0, 1}, {0, 1, 2}, {1, 0, 2}, {1, 1, 3}}));
  EXPECT_EQ(parse(banner("array real skew-symmetric") + "3 3\n1\n2\n3").entries,
            (Entries{{0, 1, -1}, {0, 2, -2}, {1, 0, 1}, {1, 2, -3}, {2, 0, 2}, {2, 1, 3}}));
  const Matrix hermitian = parse(banner("array complex hermitian") + "2 2\n1 0\n2 5\n3 0");
  EXPECT_TRUE(hermitian.is_complex);
  EXPECT_EQ(hermitian.entries, (Entries{{0, 0, 1}, {0, 1, 2.0 - 5i}, {1, 0, 2.0 + 5i}, {1, 1, 3}}));
}

TEST(MatrixMarket, AMatrixWithNoEntriesIsValid) {
  EXPECT_EQ(parse(real_banner + "4 4 0").rows, 4);
  EXPECT_EQ(parse(banner("array real skew-symmetric") + "0 0").entries, Entries{});
}

TEST(MatrixMarket, ABadHeaderIsRefusedWithItsLine) {
  expect_refusal("", 1, "empty");
  expect_refusal("2 2 1\n1 1 1\n", 1, "expected %%MatrixMarket");
  expect_refusal(std::string(1 << 20, '\0'), 1, "too long");
  expect_refusal(banner("coordinate real"), 1, "a banner such as");
  expect_refusal(banner("coordinate quaternion general"), 1, "real or integer or complex or pattern");
  expect_refusal(banner("array pattern general"), 1, "a pattern has no values");
  expect_refusal(real_banner + "% nothing\n", 2, "ends before");
  expect_refusal(real_banner + "2 2\n", 2, "rows, columns and entries");
  expect_refusal(real_banner + "2 -2 1\n", 2, "negative");
  expect_refusal(banner("coordinate real symmetric") + "2 3 0\n", 2, "square");
}

TEST(MatrixMarket, ABadEntryIsRefusedWithItsLine) {
  const std::string head = real_banner + "% comment\r\n2 2 2\r\n1 1 1\n\n";
  expect_refusal(head, 5, "ends after 1 entries of the 2 that line 3 declares");
  expect_refusal(head + "2 2 1\n1 2 1\n", 7, "more entries than the 2");
  expect_refusal(head + "0 1 1\n", 6, "counts from 1");
  expect_refusal(head + "1 3 1\n", 6, "column index '3' is outside 1 to 2");
  expect_refusal(head + "1.5 1 1\n", 6, "not a whole number");
  expect_refusal(head + "2 2 1,5\n", 6, "'1,5' has a comma");
  expect_refusal(head + "2 2\n", 6, "found 2 words");
  expect_refusal(head + "2 2 1 1\n", 6, "found 4 words");
  for (const char* word : {"1x", "+-1", "0x10", "1-100", "e", "+"})
    expect_refusal(head + "2 2 " + word, 6, "not a number");
  for (const char* word : {"nan", "-Inf", "1e999"}) expect_refusal(head + "2 2 " + word, 6, "not a finite");
  expect_refusal(banner("coordinate integer general") + "1 1 1\n1 1 0.5", 3, "not a whole number");
}

TEST(MatrixMarket, EntriesThatContradictTheSymmetryAreRefused) {
  expect_refusal(banner("coordinate real symmetric") + "2 2 2\n2 1 5\n1 2 5", 4, "mirrors the one on line 3");
  expect_refusal(banner("coordinate real skew-symmetric") + "2 2 1\n1 1 5", 3, "zeros on its diagonal");
  expect_refusal(banner("coordinate complex hermitian") + "2 2 1\n1 1 5 1", 3,
                 "real numbers on its diagonal");
}

TEST(MatrixMarket, SizesPastTheLimitsAreRefusedFromTheHeaderAlone) {
  expect_refusal(real_banner + "9 9 900000000000\n", 2, "limit of 500000000");
  expect_refusal(real_banner + "99999999999999999999999 9 1\n", 2, "limit of 100000000");
  expect_refusal(banner("array real general") + "100000000 100000000\n", 2, "limit of 500000000");
  expect_refusal(real_banner + "100000000 100000000 500000000\n1 1 1\n", 3, "ends after 1 entries");
}

TEST(MatrixMarket, HugeValuesGiveAFiniteNormOrAreRefused) {
  EXPECT_DOUBLE_EQ(parse(real_banner + "1 2 2\n1 1 3e300\n1 2 4e300").frobenius_norm(), 5e300);
  expect_refusal(real_banner + "1 1 2\n1 1 1e308\n1 1 1e308", 4, "too large");
  expect_refusal(banner("array real skew-symmetric") + "2 2\n1.7e308", 3, "norm is too large");
}

TEST(MatrixMarket, GzipIsRecognisedByContentAndMustBeWhole) {
  const test::Scratch scratch;
  const std::string packed = scratch.path("packed.mtx");
  gzFile file = gzopen(packed.c_str(), "wb");
  gzputs(file, clean_file.c_str());
  gzclose(file);
  EXPECT_EQ(read_matrix_market(packed).entries, clean_entries);
  EXPECT_EQ(read_matrix_market(scratch.write("plain.gz", clean_file)).entries, clean_entries);

  std::filesystem::resize_file(packed, std::filesystem::file_size(packed) - 4);
  EXPECT_THAT([&] { (void)read_matrix_market(packed); },
              test::throws<InvalidArgument>(packed, "end of file"));
}

TEST(MatrixMarket, AMissingFileOrAFolderIsRefusedByName) {
  const test::Scratch scratch;
  EXPECT_THAT([&] { (void)read_matrix_market(scratch.path("none.mtx")); },
              test::throws<InvalidArgument>("none.mtx", "No such file"));
  EXPECT_THAT([&] { (void)read_matrix_market(scratch.path("")); },
              test::throws<InvalidArgument>("directory"));
}

}  // namespace
}  // namespace isoctx::tools
