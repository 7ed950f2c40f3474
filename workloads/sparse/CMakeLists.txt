target_sources(isoctx_workloads PRIVATE
  src/arguments.cpp src/coo.cpp src/product.cpp src/stored_matrices.cpp
  src/compress.cu src/compressed_product.cu src/coo_product.cu src/narrow_product.cu)
target_include_directories(isoctx_workloads PRIVATE src) # Gridding and the harmonic operator build on it.
