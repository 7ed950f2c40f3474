#include "bench/gridding/vendor_spmm.hpp"

#include <fmt/core.h>

#include <array>
#include <isoctx/cublas.hpp>
#include <limits>

#include "bench/timing.hpp"

namespace isoctx::bench {
namespace {

constexpr auto index_type = CUSPARSE_INDEX_32I;

std::vector<SparseIndex> block_numbers(std::vector<SparseIndex> indices, std::span<const std::size_t> offsets,
                                       std::size_t extent) {
  for (std::size_t frame = 0; frame + 1 < offsets.size(); ++frame) {
    const auto shift = static_cast<SparseIndex>(frame * extent);
    for (std::size_t k = offsets[frame]; k < offsets[frame + 1]; ++k) indices[k] += shift;
  }
  return indices;
}

}  // namespace

void transpose(Workspace& gpu, const Complex* from, Complex* to, std::size_t rows, std::size_t columns) {
  const auto m = static_cast<int>(rows);
  const auto n = static_cast<int>(columns);
  check(cublasCgeam(cublas(gpu), CUBLAS_OP_T, CUBLAS_OP_N, m, n, &one, native(from), n, &zero, native(to), m,
                    native(to), m));
}

VendorMatrices::VendorMatrices(Workspace& gpu, const problems::GriddingProblem& problem,
                               std::span<const Complex> numbers, bool transpose)
    : shape{problem.shape},
      frames{problem.frames()},
      transposed{transpose},
      rows{gpu.upload(problem.rows)},
      columns{gpu.upload(problem.columns)},
      block_rows{gpu.upload(block_numbers(problem.rows, problem.frame_offsets, shape.samples))},
      block_columns{gpu.upload(block_numbers(problem.columns, problem.frame_offsets, shape.cells()))},
      values{gpu.upload(numbers)} {}

std::string SpmmForm::label() const {
  constexpr std::array formats{"COO", "batched COO", "CSR", "transposed CSR"};
  return fmt::format("{} algorithm {}, {}-major", formats.at(format), number,
                     order == CUSPARSE_ORDER_ROW ? "row" : "column");
}

std::vector<SpmmForm> spmm_forms(bool transposed) {
  std::vector<SpmmForm> forms;
  const auto add = [&](SpmmForm::Format format, std::initializer_list<cusparseSpMMAlg_t> algorithms) {
    for (int number = 0; const cusparseSpMMAlg_t algorithm : algorithms) {
      ++number;
      for (const auto order : {CUSPARSE_ORDER_ROW, CUSPARSE_ORDER_COL}) {
        forms.push_back({format, order, algorithm, number});
      }
    }
  };
  for (const auto format : {SpmmForm::coo, SpmmForm::batched_coo}) {
    add(format,
        {CUSPARSE_SPMM_COO_ALG1, CUSPARSE_SPMM_COO_ALG2, CUSPARSE_SPMM_COO_ALG3, CUSPARSE_SPMM_COO_ALG4});
  }
  if (transposed) add(SpmmForm::csr, {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2});
  add(transposed ? SpmmForm::transposed_csr : SpmmForm::csr,
      {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3});
  return forms;
}

void Spmm::call(auto function, auto last) {
  const bool transposes = matrices_.transposed && form_.format != SpmmForm::transposed_csr;
  check(function(handle_, transposes ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
                 CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_.get(), input_.get(), &zero, output_.get(),
                 CUDA_C_32F, form_.algorithm, last),
        "cusparseSpMM");
}

void Spmm::transpose_matrix(auto function, auto last) {
  check(function(handle_, rows_, columns_, entries_, matrices_.values.data(), row_offsets_.data(),
                 matrices_.block_columns.data(), transposed_values_.data(), column_offsets_.data(),
                 transposed_rows_.data(), CUDA_C_32F, CUSPARSE_ACTION_NUMERIC, base, CUSPARSE_CSR2CSC_ALG1,
                 last),
        "cusparseCsr2cscEx2");
}

Spmm::Spmm(Workspace& gpu, VendorMatrices& matrices, const SpmmForm& form, Complex* input, Complex* output)
    : handle_{cusparse(gpu)}, matrices_{matrices}, form_{form} {
  const std::size_t batch = form.format == SpmmForm::batched_coo ? matrices.frames : 1;
  rows_ = static_cast<int>(matrices.frames * matrices.shape.samples / batch);
  columns_ = static_cast<int>(matrices.frames * matrices.shape.cells() / batch);
  entries_ = static_cast<int>(matrices.values.size() / batch);
  if (form.format >= SpmmForm::csr) row_offsets_ = gpu.allocate<SparseIndex>(rows_ + 1);
  std::size_t bytes = 0;
  if (form.format == SpmmForm::transposed_csr) {
    column_offsets_ = gpu.allocate<SparseIndex>(columns_ + 1);
    transposed_rows_ = gpu.allocate<SparseIndex>(entries_);
    transposed_values_ = gpu.allocate<Complex>(entries_);
    transpose_matrix(cusparseCsr2cscEx2_bufferSize, &bytes);
    transpose_scratch_ = gpu.allocate<std::byte>(bytes);
  }
  describe_matrix();
  const auto coils = static_cast<std::int64_t>(matrices.shape.coils);
  const auto dense = [&](std::int64_t height, Complex* data) {
    auto matrix = describe<DenseMatrix>(cusparseCreateDnMat, height, coils,
                                        form.order == CUSPARSE_ORDER_ROW ? coils : height, data, CUDA_C_32F,
                                        form.order);
    if (batch > 1) check(cusparseDnMatSetStridedBatch(matrix.get(), static_cast<int>(batch), height * coils));
    return matrix;
  };
  input_ = dense(matrices.transposed ? rows_ : columns_, input);
  output_ = dense(matrices.transposed ? columns_ : rows_, output);
  convert();
  call(cusparseSpMM_bufferSize, &bytes);
  scratch_ = gpu.allocate<std::byte>(bytes);
}

void Spmm::describe_matrix() {
  const auto coo = [&](SparseIndex* rows, SparseIndex* columns) {
    matrix_ = describe<SparseMatrix>(cusparseCreateCoo, rows_, columns_, entries_, rows, columns,
                                     matrices_.values.data(), index_type, base, CUDA_C_32F);
  };
  const auto csr = [&](int height, int width, SparseIndex* offsets, SparseIndex* indices, Complex* values) {
    matrix_ = describe<SparseMatrix>(cusparseCreateCsr, height, width, entries_, offsets, indices, values,
                                     index_type, index_type, base, CUDA_C_32F);
  };
  switch (form_.format) {
    case SpmmForm::coo:
      return coo(matrices_.block_rows.data(), matrices_.block_columns.data());
    case SpmmForm::batched_coo:
      coo(matrices_.rows.data(), matrices_.columns.data());
      return check(cusparseCooSetStridedBatch(matrix_.get(), static_cast<int>(matrices_.frames), entries_));
    case SpmmForm::csr:
      return csr(rows_, columns_, row_offsets_.data(), matrices_.block_columns.data(),
                 matrices_.values.data());
    case SpmmForm::transposed_csr:
      return csr(columns_, rows_, column_offsets_.data(), transposed_rows_.data(), transposed_values_.data());
  }
}

void Spmm::convert() {
  if (row_offsets_.empty()) return;
  check(cusparseXcoo2csr(handle_, matrices_.block_rows.data(), entries_, rows_, row_offsets_.data(), base));
  if (!column_offsets_.empty()) transpose_matrix(cusparseCsr2cscEx2, transpose_scratch_.data());
}

void Spmm::preprocess() { call(cusparseSpMM_preprocess, scratch_.data()); }
void Spmm::multiply() { call(cusparseSpMM, scratch_.data()); }

SpmmForm fastest_form(Workspace& gpu, VendorMatrices& matrices, std::span<const SpmmForm> forms, Reuse reuse,
                      Complex* input, Complex* output) {
  constexpr Effort trial{.min_runs = 1, .max_runs = 7, .seconds = 0.002};
  double least = std::numeric_limits<double>::infinity();
  SpmmForm fastest = forms.front();
  for (const SpmmForm& form : forms) {
    try {
      Spmm product{gpu, matrices, form, input, output};
      if (reuse == Reuse::stored) product.preprocess();
      const auto run = [&] {
        if (reuse == Reuse::once) product.convert();
        product.multiply();
      };
      const double seconds = time_on_device(gpu, {.run = run, .effort = trial}).median;
      if (seconds < least) least = seconds, fastest = form;
    } catch (const CudaError& error) {
      if (error.status() != CUSPARSE_STATUS_NOT_SUPPORTED) throw;
    }
  }
  return fastest;
}

}  // namespace isoctx::bench
