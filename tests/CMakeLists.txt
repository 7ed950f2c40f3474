find_package(GTest REQUIRED)

add_library(isoctx_test_support STATIC support/gpu_test.cpp)
target_include_directories(isoctx_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(isoctx_test_support PUBLIC isoctx::isoctx GTest::gmock GTest::gtest)

# A GoogleTest program. Its tests that need a GPU skip without one.
function(isoctx_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE isoctx_test_support GTest::gmock_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

if(ISOCTX_WORKLOADS)
  add_subdirectory(workloads)
  if(ISOCTX_TOOLS)
    add_subdirectory(tools)
  endif()
endif()
