#include <cusparse.h>
#include <isoctx/old_source/sparse.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <vector>

#include "product.hpp"

namespace isoctx::old_source {
namespace {

/// Sets the parts of the sum that op(A) is. Of any matrix but a general one, only one triangle is read.
void split(Product& product, cusparseMatDescr_t form, int operation) {
  const bool transpose = operation != CUSPARSE_OPERATION_NON_TRANSPOSE;
  const bool conjugate = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
  const auto triangle = [form](bool diagonal, bool conjugated) {
    const int first = diagonal ? 0 : 1;
    return cusparseGetMatFillMode(form) == CUSPARSE_FILL_MODE_LOWER ? Band{INT_MIN, -first, conjugated}
                                                                    : Band{first, INT_MAX, conjugated};
  };
  const cusparseMatrixType_t type = cusparseGetMatType(form);
  product.identity =
      type != CUSPARSE_MATRIX_TYPE_GENERAL && cusparseGetMatDiagType(form) == CUSPARSE_DIAG_TYPE_UNIT;
  switch (type) {
    case CUSPARSE_MATRIX_TYPE_GENERAL:
      (transpose ? product.mirrored : product.direct) = {INT_MIN, INT_MAX, conjugate};
      break;
    case CUSPARSE_MATRIX_TYPE_TRIANGULAR:
      (transpose ? product.mirrored : product.direct) = triangle(!product.identity, conjugate);
      break;
    case CUSPARSE_MATRIX_TYPE_SYMMETRIC:
      product.direct = triangle(!product.identity, conjugate);
      product.mirrored = triangle(false, conjugate);
      break;
    case CUSPARSE_MATRIX_TYPE_HERMITIAN:
      product.direct = triangle(!product.identity, transpose && !conjugate);
      product.mirrored = triangle(false, !product.direct.conjugate);
      break;
  }
}

cusparseStatus_t as_sparse_status(cudaError_t status) {
  if (status == cudaSuccess) return CUSPARSE_STATUS_SUCCESS;
  return status == cudaErrorMemoryAllocation ? CUSPARSE_STATUS_ALLOC_FAILED
                                             : CUSPARSE_STATUS_EXECUTION_FAILED;
}

/// Copies between any two memories in the order of `stream`, and waits.
cudaError_t copy_now(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
  return status != cudaSuccess ? status : cudaStreamSynchronize(stream);
}

}  // namespace

extern "C" int isoctx_old_csrmm(cudaDataType type, int by_value, cusparseHandle_t handle, int operation,
                                int m, int n, int k, int entries, const void* alpha,
                                const cusparseMatDescr* form, const void* values, const int* starts,
                                const int* columns, const void* b, int ldb, const void* beta, void* c,
                                int ldc) {
  if (handle == nullptr) return CUSPARSE_STATUS_NOT_INITIALIZED;
  cudaStream_t stream = nullptr;
  cusparsePointerMode_t mode = CUSPARSE_POINTER_MODE_HOST;
  cusparseGetStream(handle, &stream);
  if (by_value == 0) cusparseGetPointerMode(handle, &mode);

  auto* const descriptor = const_cast<cusparseMatDescr_t>(form);  // cuSPARSE's getters lack the const.
  const bool transpose = operation != CUSPARSE_OPERATION_NON_TRANSPOSE;
  const int c_rows = transpose ? k : m;
  if (form == nullptr || alpha == nullptr || beta == nullptr || std::min({m, n, k, entries, operation}) < 0 ||
      operation > CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE || ldb < (transpose ? m : k) || ldc < c_rows ||
      (m != k && cusparseGetMatType(descriptor) != CUSPARSE_MATRIX_TYPE_GENERAL)) {
    return CUSPARSE_STATUS_INVALID_VALUE;
  }
  if (c_rows == 0 || n == 0) return CUSPARSE_STATUS_SUCCESS;

  Product product{.rows = m,
                  .base = cusparseGetMatIndexBase(descriptor),
                  .values = values,
                  .starts = starts,
                  .columns = columns,
                  .c_rows = c_rows,
                  .c_columns = n,
                  .b = b,
                  .ldb = ldb,
                  .c = c,
                  .ldc = ldc,
                  .alpha = alpha,
                  .beta = beta,
                  .scalars_on_device = mode == CUSPARSE_POINTER_MODE_DEVICE};
  split(product, descriptor, operation);
  return as_sparse_status(multiply(type, product, stream));
}

extern "C" int isoctx_old_csr2csc(cudaDataType type, cusparseHandle_t handle, int m, int n,
                                  const int* entries, const void* values, const int* starts,
                                  const int* columns, void* csc_values, int* csc_rows, int* csc_starts,
                                  int copy_values, int base) {
  if (handle == nullptr) return CUSPARSE_STATUS_NOT_INITIALIZED;
  if (m < 0 || n < 0 || (base != 0 && base != 1)) return CUSPARSE_STATUS_INVALID_VALUE;
  cudaStream_t stream = nullptr;
  cusparseGetStream(handle, &stream);

  int end = base;
  if (entries == nullptr && m > 0) {
    if (const auto status = copy_now(&end, starts + m, sizeof end, stream)) return as_sparse_status(status);
  }
  const int count = entries != nullptr ? *entries : end - base;
  if (count < 0) return CUSPARSE_STATUS_INVALID_VALUE;
  if (count == 0) {  // Today's call may then leave csc_starts unwritten.
    const std::vector<int> empty_columns(std::size_t{1} + n, base);
    return as_sparse_status(
        copy_now(csc_starts, empty_columns.data(), empty_columns.size() * sizeof(int), stream));
  }

  const auto call = [&](auto* function, auto* last) {
    return function(handle, m, n, count, values, starts, columns, csc_values, csc_starts, csc_rows, type,
                    copy_values != 0 ? CUSPARSE_ACTION_NUMERIC : CUSPARSE_ACTION_SYMBOLIC,
                    static_cast<cusparseIndexBase_t>(base), CUSPARSE_CSR2CSC_ALG1, last);
  };
  std::size_t bytes = 0;
  if (const auto status = call(cusparseCsr2cscEx2_bufferSize, &bytes)) return status;
  void* scratch = nullptr;
  if (const auto status = cudaMallocAsync(&scratch, bytes, stream)) return as_sparse_status(status);
  const cusparseStatus_t converted = call(cusparseCsr2cscEx2, scratch);
  const cusparseStatus_t freed = as_sparse_status(cudaFreeAsync(scratch, stream));
  return converted != CUSPARSE_STATUS_SUCCESS ? converted : freed;
}

}  // namespace isoctx::old_source
