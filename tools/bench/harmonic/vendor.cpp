#include "bench/harmonic/vendor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <isoctx/cublas.hpp>
#include <memory>

#include "bench/descriptors.hpp"

namespace isoctx::bench {
namespace {

using Complex = std::complex<double>;
using problems::HarmonicProblem;

constexpr double one = 1;
constexpr double zero = 0;

/// Rows whose entries are interleaved. A slice of one row is CSR.
std::size_t slice_height(BlockFormat format) { return format == BlockFormat::csr ? 1 : 32; }

/// Where each slice of the block-diagonal matrix starts.
std::vector<std::size_t> slice_offsets(const HarmonicProblem& problem, std::size_t height) {
  const std::size_t block_rows = problem.rows() * problem.shape.samples;
  std::vector<std::size_t> offsets{0};
  for (std::size_t first = 0, row = 0; first < block_rows; first += height) {
    SparseIndex longest = 0;
    for (std::size_t i = first; i < std::min(first + height, block_rows); ++i) {
      longest = std::max(longest, problem.row_offsets[row + 1] - problem.row_offsets[row]);
      if (++row == problem.rows()) row = 0;
    }
    offsets.push_back(offsets.back() + height * longest);
  }
  return offsets;
}

/// diag(G_j) and diag(C_j), and x as [sample][row].
class BlockMatrices {
 public:
  BlockMatrices(Workspace& gpu, const HarmonicProblem& problem, BlockFormat format)
      : format_{format},
        size_{static_cast<std::int64_t>(problem.x.size())},
        entries_{static_cast<std::int64_t>(problem.g.size())} {
    const std::size_t height = slice_height(format);
    const std::size_t rows = problem.rows();
    const std::size_t samples = problem.shape.samples;
    const std::vector<std::size_t> offsets = slice_offsets(problem, height);
    std::vector<SparseIndex> columns(offsets.back(), -1);
    std::vector<double> g(offsets.back());
    std::vector<double> c(offsets.back());
    std::vector<double> x(problem.x.size());
#pragma omp parallel for
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t j = 0, block_row = row; j < samples; ++j, block_row += rows) {
        x[block_row] = problem.x[row * samples + j];
        std::size_t at = offsets[block_row / height] + block_row % height;
        for (SparseIndex k = problem.row_offsets[row]; k < problem.row_offsets[row + 1]; ++k, at += height) {
          columns[at] = static_cast<SparseIndex>(j * rows + problem.columns[k]);
          g[at] = problem.g[k * samples + j];
          c[at] = problem.c[k * samples + j];
        }
      }
    }
    offsets_ = gpu.upload(std::vector<SparseIndex>(offsets.begin(), offsets.end()));
    columns_ = gpu.upload(columns);
    values_ = {gpu.upload(g), gpu.upload(c)};
    x_ = gpu.upload(x);
  }

  /// 0 for G, 1 for C.
  [[nodiscard]] SparseMatrix matrix(std::size_t which) {
    constexpr auto index = CUSPARSE_INDEX_32I;
    constexpr auto base = CUSPARSE_INDEX_BASE_ZERO;
    double* values = values_.at(which).data();
    return format_ == BlockFormat::csr
               ? describe<SparseMatrix>(cusparseCreateCsr, size_, size_, entries_, offsets_.data(),
                                        columns_.data(), values, index, index, base, CUDA_R_64F)
               : describe<SparseMatrix>(cusparseCreateSlicedEll, size_, size_, entries_, columns_.size(),
                                        slice_height(format_), offsets_.data(), columns_.data(), values,
                                        index, index, base, CUDA_R_64F);
  }
  [[nodiscard]] DenseVector vector(double* data) const {
    return describe<DenseVector>(cusparseCreateDnVec, size_, data, CUDA_R_64F);
  }
  [[nodiscard]] DenseVector x() { return vector(x_.data()); }

 private:
  BlockFormat format_;
  std::int64_t size_;
  std::int64_t entries_;
  Buffer<SparseIndex> offsets_;
  Buffer<SparseIndex> columns_;
  std::array<Buffer<double>, 2> values_;
  Buffer<double> x_;
};

/// One preprocessed product.
class Spmv {
 public:
  Spmv(Workspace& gpu, BlockMatrices& matrices, std::size_t which, double* result,
       cusparseSpMVAlg_t algorithm)
      : handle_{cusparse(gpu)},
        a_{matrices.matrix(which)},
        x_{matrices.x()},
        y_{matrices.vector(result)},
        algorithm_{algorithm} {
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    scratch_ = gpu.allocate<std::byte>(bytes);
    if (algorithm != CUSPARSE_SPMV_SELL_ALG1) call(cusparseSpMV_preprocess, scratch_.data());
  }

  void operator()() { call(cusparseSpMV, scratch_.data()); }

 private:
  void call(auto function, auto last) {
    check(function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a_.get(), x_.get(), &zero, y_.get(),
                   CUDA_R_64F, algorithm_, last),
          "cusparseSpMV");
  }

  cusparseHandle_t handle_;
  SparseMatrix a_;
  DenseVector x_;
  DenseVector y_;
  cusparseSpMVAlg_t algorithm_;
  Buffer<std::byte> scratch_;
};

/// Takes [G x, C x] to y, and is 2 samples by 2 harmonics with the harmonic varying fastest.
std::vector<Complex> mixing_matrix(const HarmonicProblem& problem) {
  const auto [harmonics, samples] = problem.shape;
  std::vector<Complex> mix(2 * samples * harmonics);
  for (std::size_t at = 0; at < samples * harmonics; ++at) {
    mix[at] = problem.m[at % harmonics * samples + at / harmonics];
    mix[samples * harmonics + at] = mix[at] * problem.w[at % harmonics];
  }
  return mix;
}

std::vector<Complex> in_our_layout(const std::vector<double>& parts, std::size_t rows, bool planar) {
  const std::size_t width = parts.size() / rows;
  std::vector<Complex> y(parts.size() / 2);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const std::size_t at = planar ? 2 * i % width * rows + 2 * i / width : 2 * i;
    y[i] = {parts[at], parts[at + (planar ? rows : 1)]};
  }
  return y;
}

}  // namespace

bool suits(BlockFormat format, const HarmonicProblem& problem) {
  return format == BlockFormat::csr ||
         slice_offsets(problem, slice_height(format)).back() <= 2 * problem.g.size();
}

VendorResult vendor_harmonic(Workspace& gpu, const HarmonicProblem& problem, BlockFormat format,
                             const Effort& effort) {
  const auto active = gpu.activate();
  BlockMatrices matrices{gpu, problem, format};
  const auto mix = gpu.upload(mixing_matrix(problem));
  auto products = gpu.allocate<double>(2 * problem.x.size());
  auto y = gpu.allocate<double>(2 * problem.rows() * problem.shape.harmonics);
  const auto gemm = [&, n = static_cast<int>(problem.rows()),
                     h = static_cast<int>(2 * problem.shape.harmonics),
                     s = static_cast<int>(2 * problem.shape.samples)](bool planar) {
    const auto* b = reinterpret_cast<const double*>(mix.data());
    check(planar ? cublasDgemm(cublas(gpu), CUBLAS_OP_N, CUBLAS_OP_T, n, h, s, &one, products.data(), n, b, h,
                               &zero, y.data(), n)
                 : cublasDgemm(cublas(gpu), CUBLAS_OP_N, CUBLAS_OP_T, h, n, s, &one, b, h, products.data(), n,
                               &zero, y.data(), h));
  };

  const auto algorithms = format == BlockFormat::csr
                              ? std::vector{CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}
                              : std::vector{CUSPARSE_SPMV_SELL_ALG1};
  VendorResult best;
  for (std::size_t i = 0; i < algorithms.size(); ++i) {
    Spmv g{gpu, matrices, 0, products.data(), algorithms[i]};
    Spmv c{gpu, matrices, 1, products.data() + problem.x.size(), algorithms[i]};
    for (const bool planar : {false, true}) {
      const auto run = [&] {
        g();
        c();
        gemm(planar);
      };
      const auto [seconds, form] = time_stream_or_graph(gpu, {.run = run, .effort = effort});
      if (!best.label.empty() && seconds.median >= best.seconds.median) continue;
      best = {seconds,
              fmt::format("cusparseSpMV ({} algorithm {}) and DGEMM, {}",
                          format == BlockFormat::csr ? "CSR" : "sliced ELL", i + 1, form),
              in_our_layout(gpu.download(y), problem.rows(), planar)};
    }
  }
  return best;
}

}  // namespace isoctx::bench
