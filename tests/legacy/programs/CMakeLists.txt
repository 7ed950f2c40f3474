# Each is built as its authors would, without isoctx's options.
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/legacy)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/legacy)

add_library(legacy_scenarios OBJECT scenarios.cu)
target_compile_options(legacy_scenarios PRIVATE -Xcompiler=-fno-gnu-unique) # So that dlclose unloads it.
add_executable(static_runtime $<TARGET_OBJECTS:legacy_scenarios>)
add_executable(shared_runtime $<TARGET_OBJECTS:legacy_scenarios>)
target_link_libraries(shared_runtime PRIVATE isoctx::virtual_gpus)
add_library(plugin MODULE $<TARGET_OBJECTS:legacy_scenarios>)
add_executable(loader loader.cpp)

add_executable(separate_compilation scenarios.cu)
set_target_properties(separate_compilation PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_executable(per_thread_streams scenarios.cu)
target_compile_options(per_thread_streams PRIVATE --default-stream=per-thread)

add_executable(managed managed.cu)
add_executable(libraries libraries.cu)
target_compile_options(libraries PRIVATE -Xcompiler=-fopenmp)
target_link_libraries(libraries
  PRIVATE Boost::thread OpenMP::OpenMP_CXX CUDA::cublas CUDA::cufft CUDA::cusparse CUDA::cuda_driver)

add_executable(audited audited.cu)
target_compile_options(audited PRIVATE -Xcompiler=-g1,-fno-optimize-sibling-calls)
target_link_libraries(audited PRIVATE CUDA::cublas CUDA::cusparse)

add_executable(old_runtime old_runtime.cpp)
target_link_libraries(old_runtime PRIVATE CUDA::toolkit)
add_library(own_malloc MODULE own_malloc.cpp)
add_executable(statically_linked nothing.cpp)
target_link_options(statically_linked PRIVATE -static)

get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(legacy_programs)
add_dependencies(legacy_programs ${programs})
