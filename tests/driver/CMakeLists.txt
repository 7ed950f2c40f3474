# Stands in for the driver when its folder leads LD_LIBRARY_PATH. Never installed.
add_library(simulated_driver SHARED contexts.cpp entry_points.cpp memory.cpp modules.cpp streams.cpp)
target_include_directories(simulated_driver PRIVATE .. ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(simulated_driver PUBLIC CUDA::toolkit Threads::Threads)
target_link_options(simulated_driver PRIVATE LINKER:-z,defs LINKER:-Bsymbolic-functions)
set_target_properties(simulated_driver PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/simulated)
isoctx_one_unit(simulated_driver)
