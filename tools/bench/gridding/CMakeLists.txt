set(sources pipeline.cpp products.cpp sense.cpp suite.cpp vendor_spmm.cpp)
target_sources(isoctx-bench PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY isoctx-bench PROPERTIES UNITY_GROUP gridding)

# The sources of a group compile and lint as one unit, which is several times faster.
set_target_properties(isoctx-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
