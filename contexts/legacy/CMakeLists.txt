# What any library that intercepts the driver needs.
add_library(isoctx_interpose OBJECT interpose/device_code.cpp interpose/lookup.cpp interpose/objects.cpp)
target_include_directories(isoctx_interpose PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(isoctx_interpose PUBLIC isoctx::isoctx isoctx_fmt ${CMAKE_DL_LIBS})

isoctx_shared_library(isoctx_legacy ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(isoctx::legacy ALIAS isoctx_legacy)
target_sources(isoctx_legacy PRIVATE
  src/c_interface.cpp
  src/graveyard.cpp
  src/hooks/contexts.cpp
  src/hooks/copies.cpp
  src/hooks/graphs.cpp
  src/hooks/kernels.cpp
  src/hooks/libraries.cpp
  src/hooks/memory.cpp
  src/hooks/streams.cpp
  src/inheritance.cpp
  src/instances.cpp
  src/ledger.cpp
  src/libraries.cpp
  src/modules.cpp
  src/primaries.cpp
  src/residence.cpp
  src/resource.cpp
  src/routing.cpp
  src/run_options.cpp
  src/runtime_states.cpp
  src/tenant.cpp
  src/turn.cpp
  src/virtual_gpus.cpp)
target_include_directories(isoctx_legacy PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
# The hooks work only where they are loaded at start-up, so their thread-local variables can be found without a call.
target_compile_options(isoctx_legacy PRIVATE -fno-semantic-interposition -fno-plt -ftls-model=initial-exec)
target_link_libraries(isoctx_legacy PUBLIC isoctx::isoctx PRIVATE isoctx_interpose)
# A program need not name any of its symbols, so the linker must not drop it.
target_link_options(isoctx_legacy INTERFACE
  "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:isoctx::legacy>,--pop-state")
isoctx_one_unit(isoctx_interpose isoctx_legacy)

# Preloaded by `isoctx run --gpus`.
isoctx_shared_library(isoctx_virtual_gpus ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_sources(isoctx_virtual_gpus PRIVATE interpose/objects.cpp virtual_gpus/devices.cpp)
isoctx_one_unit(isoctx_virtual_gpus)
target_include_directories(isoctx_virtual_gpus PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(isoctx_virtual_gpus PRIVATE isoctx_legacy isoctx_fmt ${CMAKE_DL_LIBS})

# Relinks a program so that it can run on virtual GPUs: the shared runtime comes before nvcc's static one.
add_library(isoctx_for_virtual_gpus INTERFACE)
add_library(isoctx::virtual_gpus ALIAS isoctx_for_virtual_gpus)
target_link_libraries(isoctx_for_virtual_gpus INTERFACE CUDA::cudart)
set_target_properties(isoctx_for_virtual_gpus PROPERTIES EXPORT_NAME virtual_gpus)
