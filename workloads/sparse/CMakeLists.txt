isoctx_add_unit(isoctx_workloads sparse
  src/compress.cu
  src/compressed_product.cu
  src/coo.cpp
  src/coo_product.cu
  src/narrow_product.cu
  src/product.cpp
  src/stored_matrices.cpp)
target_include_directories(isoctx_workloads PRIVATE src) # Gridding builds on it.
