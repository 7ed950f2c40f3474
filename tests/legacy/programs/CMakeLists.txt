# Each is built as its authors would, without isoctx's options.
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/legacy)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/legacy)

# Builds NAME.cu as NAME.static, NAME.shared, NAME.rdc, NAME.per_thread and NAME.so, which `loader` runs.
function(in_every_form name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;LIBRARIES")
  add_library(${name}.object OBJECT ${name}.cu)
  add_executable(${name}.static $<TARGET_OBJECTS:${name}.object>)
  add_executable(${name}.shared $<TARGET_OBJECTS:${name}.object>)
  add_library(${name}.so MODULE $<TARGET_OBJECTS:${name}.object>)
  add_executable(${name}.rdc ${name}.cu)
  add_executable(${name}.per_thread ${name}.cu)

  target_link_libraries(${name}.shared PRIVATE isoctx::virtual_gpus)
  target_compile_options(${name}.object PRIVATE -Xcompiler=-fno-gnu-unique) # So that dlclose unloads it.
  set_target_properties(${name}.so PROPERTIES PREFIX "" SUFFIX "")
  set_target_properties(${name}.rdc PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  target_compile_options(${name}.per_thread PRIVATE --default-stream=per-thread)
  set_target_properties(${name}.per_thread PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  foreach(form object static shared so rdc per_thread)
    target_compile_options(${name}.${form} PRIVATE ${arg_OPTIONS})
    target_link_libraries(${name}.${form} PRIVATE ${arg_LIBRARIES})
  endforeach()
endfunction()

add_executable(loader loader.cpp)
in_every_form(scenarios)
in_every_form(managed)
in_every_form(libraries OPTIONS -Xcompiler=-fopenmp
  LIBRARIES OpenMP::OpenMP_CXX CUDA::cublas CUDA::cufft CUDA::cusparse CUDA::cuda_driver)
# Boost's archive cannot go into a plug-in, so that takes it from the loader.
foreach(program libraries.static libraries.shared libraries.rdc libraries.per_thread loader)
  target_link_libraries(${program} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,Boost::thread>)
endforeach()
set_target_properties(loader PROPERTIES ENABLE_EXPORTS ON)

add_executable(compressed compressed.cu)
target_compile_options(compressed PRIVATE -Xfatbin=-compress-all)
set_target_properties(compressed PROPERTIES CUDA_RUNTIME_LIBRARY Shared)

add_executable(audited audited.cu)
target_compile_options(audited PRIVATE -Xcompiler=-g1,-fno-optimize-sibling-calls)
target_link_libraries(audited PRIVATE CUDA::cublas CUDA::cusparse)

add_executable(old_runtime old_runtime.cpp)
target_link_libraries(old_runtime PRIVATE CUDA::toolkit)
add_library(own_malloc MODULE own_malloc.cpp)
add_executable(statically_linked nothing.cpp)
target_link_options(statically_linked PRIVATE -static -nostartfiles)

get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(legacy_programs)
add_dependencies(legacy_programs ${programs})
