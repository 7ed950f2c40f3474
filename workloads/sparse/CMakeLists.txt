set(sources src/arguments.cpp src/coo.cpp src/product.cpp src/stored_matrices.cpp)
target_sources(isoctx_workloads PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY isoctx_workloads PROPERTIES UNITY_GROUP sparse)
target_sources(isoctx_workloads PRIVATE
  src/compress.cu src/compressed_product.cu src/coo_product.cu src/narrow_product.cu)
target_include_directories(isoctx_workloads PRIVATE src) # Gridding and the harmonic operator build on it.

# The sources of a group compile and lint as one unit, which is several times faster.
set_target_properties(isoctx_workloads PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
