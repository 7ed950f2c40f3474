# Stands in for the driver when its folder leads LD_LIBRARY_PATH. Never installed.
add_library(simulated_driver SHARED capture.cpp contexts.cpp entry_points.cpp memory.cpp modules.cpp streams.cpp)
target_include_directories(simulated_driver PRIVATE .. ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(simulated_driver PUBLIC CUDA::toolkit Threads::Threads)
target_link_options(simulated_driver PRIVATE LINKER:-z,defs LINKER:-Bsymbolic-functions)
set_target_properties(simulated_driver PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/simulated)
isoctx_one_unit(simulated_driver)

if(ISOCTX_WORKLOADS)
  add_library(kernel_twins OBJECT EXCLUDE_FROM_ALL
    kernels/fft.cpp kernels/harmonic.cpp kernels/lu.cpp kernels/sparse.cpp)
  target_include_directories(kernel_twins
    PRIVATE .. ${PROJECT_SOURCE_DIR}/workloads $<TARGET_PROPERTY:isoctx_workloads,INCLUDE_DIRECTORIES>)
  target_compile_options(kernel_twins PRIVATE -O1)
  target_link_libraries(kernel_twins PRIVATE isoctx::isoctx)
  isoctx_one_unit(kernel_twins)
  if(NOT ISOCTX_KERNELS)
    target_sources(isoctx_workloads PRIVATE $<TARGET_OBJECTS:kernel_twins>)
  endif()
endif()
