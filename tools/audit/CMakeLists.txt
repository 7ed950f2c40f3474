isoctx_tool_library(isoctx_judge call_sites.cpp judge.cpp)
target_link_libraries(isoctx_judge PUBLIC isoctx_results isoctx_system)
set_target_properties(isoctx_judge PROPERTIES UNITY_BUILD ON)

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
set_target_properties(isoctx_audit PROPERTIES UNITY_BUILD ON)
