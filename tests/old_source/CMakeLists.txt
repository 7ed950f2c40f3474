enable_language(C)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static) # As nvcc links by default.

add_executable(old_program program/main.c program/properties.cpp program/runtime.cu program/sparse.cu)
target_link_libraries(old_program PRIVATE isoctx::old_source CUDA::cublas CUDA::cusparse CUDA::cuda_driver)
set_target_properties(old_program PROPERTIES C_STANDARD 90)

# What must not compile is tested by the build, since a bundle has no compiler.
get_target_property(headers isoctx_old_source SOURCE_DIR)
add_custom_command(OUTPUT refusals.checked
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_refusals ${CMAKE_CUDA_COMPILER} -I${headers}/include
          -include isoctx/old_source.h
  COMMAND ${CMAKE_COMMAND} -E touch refusals.checked
  DEPENDS check_refusals refused.cu ${headers}/include/isoctx/old_source/removed.h
  COMMENT "Checking the errors for old code that is not bridged")
target_sources(old_program PRIVATE refusals.checked)
