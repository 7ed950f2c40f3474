#pragma once

// cusparseSpMM over all frames at once, in every form that it offers.

#include <cstdint>
#include <isoctx/cusparse.hpp>
#include <isoctx/workspace.hpp>
#include <span>
#include <string>
#include <vector>

#include "bench/descriptors.hpp"
#include "bench/gridding/numbers.hpp"
#include "problems/gridding.hpp"

namespace isoctx::bench {

inline constexpr auto base = CUSPARSE_INDEX_BASE_ZERO;

/// Queues to[column][row] = from[row][column].
void transpose(Workspace& gpu, const Complex* from, Complex* to, std::size_t rows, std::size_t columns);

/// Row-sorted frames of equal length on the device, numbered both frame by frame and as one block-diagonal
/// matrix. Products do not conjugate, so for an adjoint the values come conjugated, at no cost to cuSPARSE.
struct VendorMatrices {
  VendorMatrices(Workspace& gpu, const problems::GriddingProblem& problem, std::span<const Complex> numbers,
                 bool transpose);

  GriddingShape shape;
  std::size_t frames;
  bool transposed;
  Buffer<SparseIndex> rows;
  Buffer<SparseIndex> columns;
  Buffer<SparseIndex> block_rows;
  Buffer<SparseIndex> block_columns;
  Buffer<Complex> values;
};

struct SpmmForm {
  enum Format : std::uint8_t { coo, batched_coo, csr, transposed_csr };

  Format format;
  cusparseOrder_t order;
  cusparseSpMMAlg_t algorithm;
  int number;  ///< The algorithm's, within its format.

  [[nodiscard]] std::string label() const;
};

[[nodiscard]] std::vector<SpmmForm> spmm_forms(bool transposed);

/// One product with its buffers. It needs the context current, and its arguments must outlive it.
class Spmm {
 public:
  Spmm(Workspace& gpu, VendorMatrices& matrices, const SpmmForm& form, Complex* input, Complex* output);

  /// Queues the work that makes the form's format from COO.
  void convert();
  /// Lets cuSPARSE study the matrix, which pays if it is used many times.
  void preprocess();
  void multiply();

 private:
  void describe_matrix();
  /// Calls cusparseSpMM or one of its kin, which differ only in their last argument.
  void call(auto function, auto last);
  /// The same for cusparseCsr2cscEx2.
  void transpose_matrix(auto function, auto last);

  cusparseHandle_t handle_;
  VendorMatrices& matrices_;
  SpmmForm form_;
  int rows_;
  int columns_;
  int entries_;
  Buffer<SparseIndex> row_offsets_;
  Buffer<SparseIndex> column_offsets_;
  Buffer<SparseIndex> transposed_rows_;
  Buffer<Complex> transposed_values_;
  Buffer<std::byte> transpose_scratch_;
  Buffer<std::byte> scratch_;
  SparseMatrix matrix_;
  DenseMatrix input_;
  DenseMatrix output_;
};

enum class Reuse : std::uint8_t { once, stored };

/// The fastest of `forms`, each tried in turn. A matrix that is used once is converted within the time.
[[nodiscard]] SpmmForm fastest_form(Workspace& gpu, VendorMatrices& matrices, std::span<const SpmmForm> forms,
                                    Reuse reuse, Complex* input, Complex* output);

}  // namespace isoctx::bench
