find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the libraries, and fully optimising GoogleTest's matchers triples their build.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Og> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Og>)
# Under UBSan these checks double it again. The libraries keep them.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=null,alignment,vptr,pointer-overflow>)
endif()
# A bundle has no room for dead code, or for a runtime and a GoogleTest in each program.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)
add_link_options(LINKER:--gc-sections)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
# The tests' own kernels are compiled once for each card, and not again for older ones.
set(cards ${CMAKE_CUDA_ARCHITECTURES})
list(FILTER cards INCLUDE REGEX "-real$")
if(cards)
  string(REPLACE -real "" CMAKE_CUDA_ARCHITECTURES "${cards}")
endif()

set(test_kernels ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/test_kernels.ptx)
add_custom_command(OUTPUT ${test_kernels}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -arch=compute_75 -ptx
          ${CMAKE_CURRENT_SOURCE_DIR}/support/kernels.cu -o ${test_kernels}
  DEPENDS support/kernels.cu support/kernels.hpp)

add_library(isoctx_test_support SHARED support/gpu_test.cpp support/process.cpp support/test_module.cpp
  ${test_kernels})
target_include_directories(isoctx_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(isoctx_test_support PUBLIC isoctx::isoctx
  PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,$<TARGET_FILE:GTest::gmock_main>,$<TARGET_FILE:GTest::gmock>,$<TARGET_FILE:GTest::gtest>>")
target_include_directories(isoctx_test_support SYSTEM PUBLIC $<TARGET_PROPERTY:GTest::gmock,INTERFACE_INCLUDE_DIRECTORIES>)
isoctx_one_unit(isoctx_test_support)

add_subdirectory(driver)

# Notes a test in the list from which tests/run, here or in a bundle, takes its work.
function(isoctx_register program driver)
  set_property(GLOBAL APPEND_STRING PROPERTY isoctx_tests "${driver} ${program}\n")
endfunction()

# A GoogleTest program, run on each of DRIVERS: `real` (the default) and `simulated`. On the real one, tests
# that need a GPU skip where there is none.
function(isoctx_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;DRIVERS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE isoctx_test_support ${arg_LIBRARIES})
  add_dependencies(${name} simulated_driver)
  isoctx_one_unit(${name})
  if(NOT arg_DRIVERS)
    set(arg_DRIVERS real)
  endif()
  foreach(driver IN LISTS arg_DRIVERS)
    isoctx_register(${name} ${driver})
  endforeach()
endfunction()

isoctx_test(host_tests DRIVERS simulated real
  SOURCES
    contexts/context_test.cpp
    contexts/openmp_test.cpp
    contexts/process_test.cpp
    contexts/sequence_test.cpp
    contexts/worker_pool_test.cpp
    core/handle_test.cpp
    core/workspace_test.cpp
    driver/contract_test.cpp
    embed/allocator_test.cpp
    embed/c_context_test.cpp
  LIBRARIES OpenMP::OpenMP_CXX rapidcheck)
add_library(test_profiler MODULE support/profiler.cpp)
target_link_libraries(test_profiler PRIVATE CUDA::toolkit)
add_dependencies(host_tests test_profiler)
isoctx_test(continuation_tests DRIVERS simulated SOURCES contexts/continuation_test.cpp)
isoctx_test(simulated_tests DRIVERS simulated SOURCES contexts/simulated_test.cpp LIBRARIES simulated_driver)
isoctx_test(hook_tests DRIVERS simulated real SOURCES legacy/hook_test.cpp LIBRARIES isoctx::legacy)

if(ISOCTX_WORKLOADS)
  isoctx_test(runtime_tests SOURCES contexts/runtime_test.cu
    LIBRARIES isoctx::workloads CUDA::cublas CUDA::cufft CUDA::cusolver CUDA::cusparse)
  set(workload_driver real)
  if(NOT ISOCTX_KERNELS)
    set(workload_driver simulated)
  endif()
  add_subdirectory(workloads)
  if(ISOCTX_TOOLS)
    add_subdirectory(tools)
    add_subdirectory(legacy)
    isoctx_test(soak_test SOURCES load/soak_test.cpp LIBRARIES isoctx_problems)
    get_property(examples GLOBAL PROPERTY isoctx_examples)
    list(JOIN examples "\",\"" example_names)
    add_subdirectory(embed)
    add_subdirectory(old_source)
    add_subdirectory(docs)
    isoctx_test(example_tests
      SOURCES embed/c_lu_test.cpp embed/guest_test.cpp examples/examples_test.cpp old_source/old_source_test.cpp
      LIBRARIES isoctx::workloads)
    target_compile_definitions(example_tests PRIVATE ISOCTX_EXAMPLES="${example_names}")
    list(FILTER examples EXCLUDE REGEX fortran) # It may be absent.
    add_dependencies(example_tests ${examples} host_program old_program)
  endif()
endif()

get_property(listed GLOBAL PROPERTY isoctx_tests)
file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tests.txt CONTENT "${listed}")
configure_file(run ${PROJECT_BINARY_DIR}/test COPYONLY)
add_test(NAME isoctx COMMAND ${PROJECT_BINARY_DIR}/test --may-skip)
