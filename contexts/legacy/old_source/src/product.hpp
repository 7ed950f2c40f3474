#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

namespace isoctx::old_source {

/// The stored entries with `lowest` <= column - row <= `highest`. By default none.
struct Band {
  int lowest = 0;
  int highest = -1;
  bool conjugate = false;

  [[nodiscard]] constexpr bool empty() const { return highest < lowest; }
};

/// C = alpha (direct + transpose(mirrored) + I) B + beta C, for two bands of a CSR matrix and column-major B
/// and C.
struct Product {
  int rows;
  int base;
  const void* values;
  const int* starts;
  const int* columns;
  Band direct;
  Band mirrored;
  bool identity;  ///< Whether I is part of the sum.

  int c_rows;
  int c_columns;
  const void* b;
  int ldb;
  void* c;
  int ldc;

  const void* alpha;
  const void* beta;
  bool scalars_on_device;
};

/// Queues the product, whose C is not empty.
[[nodiscard]] cudaError_t multiply(cudaDataType type, const Product& product, cudaStream_t stream);

}  // namespace isoctx::old_source
