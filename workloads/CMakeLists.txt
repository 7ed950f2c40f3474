# Each folder adds its own sources and public headers to one library.
isoctx_shared_library(isoctx_workloads ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(isoctx::workloads ALIAS isoctx_workloads)
isoctx_add_unit(isoctx_workloads sparse common/arguments.cpp)
target_include_directories(isoctx_workloads PRIVATE common)
target_link_libraries(isoctx_workloads PUBLIC isoctx::isoctx PRIVATE fmt::fmt-header-only)

foreach(folder sparse lu gridding harmonic)
  add_subdirectory(${folder})
  target_include_directories(isoctx_workloads
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}/include>)
endforeach()

if(ISOCTX_KERNELS)
  set_target_properties(isoctx_workloads PROPERTIES LINKER_LANGUAGE CUDA)
else()
  get_target_property(sources isoctx_workloads SOURCES)
  list(FILTER sources EXCLUDE REGEX "(\\.cu|/gemm\\.cpp)$")
  set_target_properties(isoctx_workloads PROPERTIES SOURCES "${sources}")
endif()
