isoctx_tool_library(isoctx_harness runner.cpp timing.cpp)
target_link_libraries(isoctx_harness
  PUBLIC isoctx_matrix_market isoctx_results isoctx_system CUDA::cudart
  PRIVATE CUDA::cublas)

add_executable(isoctx-bench)
isoctx_add_unit(isoctx-bench main main.cpp suites.cpp)
target_link_libraries(isoctx-bench
  PRIVATE isoctx_cli isoctx_harness isoctx_problems CUDA::cublas CUDA::cufft CUDA::cusparse OpenMP::OpenMP_CXX)

# Each folder adds its sources to isoctx-bench, and its suite to suites.cpp.
add_subdirectory(lu)
add_subdirectory(gridding)
add_subdirectory(harmonic)
add_subdirectory(contexts)
add_subdirectory(legacy)
