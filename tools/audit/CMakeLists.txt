isoctx_tool_library(isoctx_judge call_sites.cpp judge.cpp)
target_link_libraries(isoctx_judge PUBLIC isoctx_results isoctx_system)

# Preloaded by `isoctx audit`.
isoctx_shared_library(isoctx_audit ${PROJECT_SOURCE_DIR}/contexts/legacy/exports.map)
target_sources(isoctx_audit PRIVATE
  probe/contexts.cpp
  probe/globals.cpp
  probe/hooks.cpp
  probe/libraries.cpp
  probe/modules.cpp
  probe/recorder.cpp
  probe/resources.cpp
  probe/stalls.cpp)
target_include_directories(isoctx_audit PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_compile_options(isoctx_audit PRIVATE -fno-semantic-interposition)
target_link_libraries(isoctx_audit PRIVATE isoctx_interpose)
isoctx_one_unit(isoctx_audit)
