# Static, so that it calls the runtime and the cuSPARSE that the old program links, and adds neither.
add_library(isoctx_old_source STATIC src/names.cpp src/sparse.cpp src/product.cu)
add_library(isoctx::old_source ALIAS isoctx_old_source)
set_target_properties(isoctx_old_source PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(isoctx_old_source PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(isoctx_old_source PUBLIC CUDA::toolkit)
target_compile_options(isoctx_old_source INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX,CUDA>:SHELL:-include isoctx/old_source.h>"
  $<$<COMPILE_LANGUAGE:C>:-fms-extensions>)
# --undefined takes the wrappers from the archive wherever it stands on the link line.
target_link_options(isoctx_old_source INTERFACE
  LINKER:--wrap=__cudaRegisterVar,--wrap=__cudaRegisterFunction,--undefined=isoctx_old_symbol)
