find_package(ZLIB REQUIRED)

isoctx_test(tool_tests
  SOURCES
    bench_test.cpp
    command_test.cpp
    experiment_test.cpp
    judge_test.cpp
    matrix_market_test.cpp
    results_test.cpp
    system_test.cpp
  LIBRARIES isoctx_compare isoctx_harness isoctx_judge isoctx_lapack ZLIB::ZLIB)
if(ISOCTX_KERNELS)
  add_dependencies(tool_tests isoctx_command isoctx-bench)
endif()

# Only clang can link it, as docs/command.md says.
add_library(matrix_market_fuzz OBJECT matrix_market_fuzz.cpp)
target_link_libraries(matrix_market_fuzz PRIVATE isoctx_matrix_market)
