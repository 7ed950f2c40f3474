# The one copy of isoctx's state in a process, for linked programs and the hooks alike.
isoctx_shared_library(isoctx ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(isoctx::isoctx ALIAS isoctx)
target_sources(isoctx PRIVATE
  src/c_interface.cpp
  src/context.cpp
  src/make_contexts.cpp
  src/models.cpp
  src/replicas.cpp
  src/scheduler.cpp
  src/thread_contexts.cpp)
target_include_directories(isoctx PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
target_compile_features(isoctx PUBLIC cxx_std_20)
target_compile_options(isoctx PRIVATE -fno-semantic-interposition)
target_link_libraries(isoctx
  PUBLIC CUDA::toolkit Boost::thread Threads::Threads
  PRIVATE isoctx_core isoctx_fmt)
target_link_options(isoctx PRIVATE LINKER:-z,nodelete) # Threads run its code as they end.
isoctx_one_unit(isoctx)

add_subdirectory(legacy)
if(CMAKE_CUDA_COMPILER_LOADED) # By the workloads or by a parent project.
  add_subdirectory(legacy/old_source)
endif()
