#include "problems/harmonic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <isoctx/error.hpp>
#include <numeric>
#include <ranges>

#include "problems/noise.hpp"
#include "problems/vector_code.hpp"

namespace isoctx::problems {
namespace {

using Complex = std::complex<double>;

/// The most numbers in the arrays of a problem from a file: 16 GiB.
constexpr double max_numbers = 0x1p31;

void draw_numbers(HarmonicProblem& problem, std::uint64_t seed) {
  Noise noise{seed};
  const auto [harmonics, samples] = problem.shape;
  problem.g = noise.vector<double>(problem.columns.size() * samples);
  problem.c = noise.vector<double>(problem.columns.size() * samples);
  problem.m = noise.vector<Complex>(harmonics * samples);
  problem.w = noise.vector<Complex>(harmonics);
  problem.x = noise.vector<double>(problem.rows() * samples);
}

/// The first row of a share, when a row costs its entries and its harmonics.
std::size_t first_row(const HarmonicProblem& problem, std::size_t part, std::size_t parts) {
  const auto work_before = [&](std::size_t row) {
    return 4 * static_cast<std::size_t>(problem.row_offsets[row]) + row * (problem.shape.harmonics + 1);
  };
  const auto rows = std::views::iota(std::size_t{0}, problem.rows() + 1);
  return *std::ranges::lower_bound(rows, work_before(problem.rows()) * part / parts, {}, work_before);
}

tools::Admission within_limit(const std::string& name, const HarmonicShape& shape) {
  return [=](std::size_t rows, std::size_t entries) {
    const double numbers = static_cast<double>(2 * entries + rows) * static_cast<double>(shape.samples) +
                           static_cast<double>(2 * rows) * static_cast<double>(shape.harmonics);
    if (numbers <= max_numbers) return;
    throw InvalidArgument{
        fmt::format("{} with {} entries, {} samples and {} harmonics needs {:.0f} GiB; the limit is {}", name,
                    entries, shape.samples, shape.harmonics, numbers * 0x1p-27, max_numbers * 0x1p-27)};
  };
}

void require_usable(const tools::Matrix& matrix, const HarmonicShape& shape) {
  if (matrix.rows != matrix.cols) {
    throw InvalidArgument{fmt::format("{} is {} x {}, but the harmonic operator needs a square matrix",
                                      matrix.name, matrix.rows, matrix.cols)};
  }
  within_limit(matrix.name, shape)(matrix.rows, matrix.entries.size());
}

}  // namespace

tools::Matrix read_usable_matrix(const std::string& file, const HarmonicShape& shape) {
  tools::Matrix matrix = tools::read_matrix_market(file, within_limit(file, shape));
  require_usable(matrix, shape);
  return matrix;
}

HarmonicProblem::HarmonicProblem(const HarmonicSpec& spec) : shape{spec.shape}, row_offsets{0} {
  Noise noise{~spec.seed};
  for (std::size_t row = 0; row < spec.rows; ++row) {
    const std::size_t lowest = row - std::min(row, spec.reach);
    const std::size_t choices = std::min(spec.rows - 1, row + spec.reach) - lowest + 1;
    const auto wanted = columns.size() + std::min(spec.entries_per_row, choices);
    for (auto column = static_cast<SparseIndex>(row); columns.size() < wanted;
         column = static_cast<SparseIndex>(lowest + noise.below(choices))) {
      const auto place = std::lower_bound(columns.begin() + row_offsets.back(), columns.end(), column);
      if (place == columns.end() || *place != column) columns.insert(place, column);
    }
    row_offsets.push_back(static_cast<SparseIndex>(columns.size()));
  }
  draw_numbers(*this, spec.seed);
}

HarmonicProblem::HarmonicProblem(const CsrPattern& pattern, const HarmonicShape& sizes, std::uint64_t seed)
    : shape{sizes},
      row_offsets(pattern.row_offsets.begin(), pattern.row_offsets.end()),
      columns(pattern.columns.begin(), pattern.columns.end()) {
  draw_numbers(*this, seed);
}

HarmonicProblem::HarmonicProblem(const tools::Matrix& matrix, const HarmonicShape& sizes, std::uint64_t seed)
    : shape{sizes} {
  require_usable(matrix, shape);
  row_offsets.resize(static_cast<std::size_t>(matrix.rows) + 1);
  for (const tools::MatrixEntry& entry : matrix.entries) {
    ++row_offsets[entry.row + 1];
    columns.push_back(entry.col);
  }
  std::partial_sum(row_offsets.begin(), row_offsets.end(), row_offsets.begin());
  draw_numbers(*this, seed);
  for (std::size_t i = 0; i < g.size(); ++i) {
    const Complex value = matrix.entries[i / shape.samples].value;
    g[i] = (1 + g[i] / 2) * value.real();
    c[i] = (1 + c[i] / 2) * (matrix.is_complex ? value.imag() : value.real());
  }
}

HarmonicOperator HarmonicProblem::make_operator(Workspace& gpu) const {
  HarmonicOperator result{gpu, pattern(), shape};
  result.set_values(gpu, g, c);
  result.set_coefficients(gpu, m, w);
  return result;
}

std::vector<Complex> reference_harmonic(const HarmonicProblem& problem, std::size_t row_step) {
  const auto [harmonics, samples] = problem.shape;
  std::vector<Complex> y;
  for (std::size_t row = 0; row < problem.rows(); row += row_step) {
    for (std::size_t i = 0; i < harmonics; ++i) {
      Complex sum;
      for (SparseIndex k = problem.row_offsets[row]; k < problem.row_offsets[row + 1]; ++k) {
        for (std::size_t j = 0; j < samples; ++j) {
          const Complex entry = problem.g[k * samples + j] + problem.w[i] * problem.c[k * samples + j];
          sum += problem.m[i * samples + j] * entry * problem.x[problem.columns[k] * samples + j];
        }
      }
      y.push_back(sum);
    }
  }
  return y;
}

ISOCTX_WIDEST_VECTORS
void cpu_harmonic(const HarmonicProblem& problem, std::span<Complex> y, std::size_t part, std::size_t parts) {
  const std::size_t harmonics = problem.shape.harmonics;
  const std::size_t samples = problem.shape.samples;

  // A row of y is [G x, C x] times this matrix, whose rows are padded to whole blocks of sums.
  constexpr std::size_t block = 32;
  const std::size_t stride = (2 * harmonics + block - 1) / block * block;
  std::vector<double> mix(2 * samples * stride);
  for (std::size_t j = 0; j < 2 * samples; ++j) {
    for (std::size_t i = 0; i < harmonics; ++i) {
      const Complex factor = problem.m[i * samples + j % samples] * (j < samples ? 1.0 : problem.w[i]);
      mix[j * stride + 2 * i] = factor.real();
      mix[j * stride + 2 * i + 1] = factor.imag();
    }
  }

  std::vector<double> products(2 * samples);
  const std::size_t end = first_row(problem, part + 1, parts);
  for (std::size_t row = first_row(problem, part, parts); row < end; ++row) {
    std::ranges::fill(products, 0.0);
    for (SparseIndex k = problem.row_offsets[row]; k < problem.row_offsets[row + 1]; ++k) {
      const double* x = problem.x.data() + problem.columns[k] * samples;
#pragma omp simd
      for (std::size_t j = 0; j < samples; ++j) {
        products[j] += problem.g[k * samples + j] * x[j];
        products[samples + j] += problem.c[k * samples + j] * x[j];
      }
    }
    for (std::size_t first = 0; first < 2 * harmonics; first += block) {
      double sums[block] = {};
      for (std::size_t j = 0; j < 2 * samples; ++j) {
#pragma omp simd
        for (std::size_t i = 0; i < block; ++i) sums[i] += products[j] * mix[j * stride + first + i];
      }
      std::copy_n(sums, std::min(block, 2 * harmonics - first),
                  reinterpret_cast<double*>(&y[row * harmonics]) + first);
    }
  }
}

}  // namespace isoctx::problems
