# An object library of its own, so that it cannot see the headers of the folders built on it.
add_library(isoctx_core OBJECT
  src/activation.cpp
  src/buffer.cpp
  src/compartment.cpp
  src/device.cpp
  src/domain.cpp
  src/driver.cpp
  src/error.cpp
  src/event.cpp
  src/handle_pool.cpp
  src/image.cpp
  src/log.cpp
  src/module.cpp
  src/native_context.cpp
  src/neighbourhood.cpp
  src/partition.cpp
  src/pinned_buffer.cpp
  src/pinned_cache.cpp
  src/raw_handles.cpp
  src/staging.cpp
  src/stream.cpp
  src/stream_order.cpp
  src/timeline.cpp
  src/workspace.cpp)
target_include_directories(isoctx_core PUBLIC include)
target_compile_options(isoctx_core PRIVATE -fno-semantic-interposition)
target_link_libraries(isoctx_core
  PUBLIC CUDA::toolkit
  PRIVATE isoctx_fmt isoctx_spdlog ${CMAKE_DL_LIBS})
isoctx_one_unit(isoctx_core)
