cmake_minimum_required(VERSION 3.25)
project(isoctx VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "CUDA context models for multithreaded programs")

option(ISOCTX_WORKLOADS "Build the LU, gridding and harmonic workloads, which need nvcc" ON)
option(ISOCTX_TOOLS "Build the isoctx command, the benchmark and the examples" ${PROJECT_IS_TOP_LEVEL})
option(ISOCTX_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ISOCTX_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(ISOCTX_KERNELS "Off puts the tests' host twins in the place of the kernels, for the sanitizers" ON)
mark_as_advanced(ISOCTX_KERNELS)

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

if(ISOCTX_WORKLOADS)
  enable_language(CUDA)
endif()
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

add_subdirectory(core)
add_subdirectory(contexts)

if(ISOCTX_WORKLOADS)
  add_subdirectory(workloads)
  if(ISOCTX_TOOLS)
    add_subdirectory(tools)
    add_subdirectory(examples)
  endif()
endif()

if(ISOCTX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(ISOCTX_INSTALL)
  include(cmake/Install.cmake)
endif()
