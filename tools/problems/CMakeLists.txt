# For each workload: seeded inputs, an independent reference, and the best implementation on the CPU.
isoctx_tool_library(isoctx_problems)
target_link_libraries(isoctx_problems PUBLIC isoctx::workloads isoctx_lapack isoctx_matrix_market)
target_compile_options(isoctx_problems PRIVATE -fopenmp-simd $<$<CONFIG:None>:-O1>)

target_sources(isoctx_problems PRIVATE gridding.cpp gridding_reference.cpp harmonic.cpp lu.cpp)
set_target_properties(isoctx_problems PROPERTIES UNITY_BUILD OFF) # Each workload has its own Complex.
