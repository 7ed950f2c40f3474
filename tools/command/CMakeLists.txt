isoctx_tool_library(isoctx_compare
  compare/job_cell.cpp compare/program_cells.cpp
  compare/gridding.cpp compare/harmonic.cpp compare/lu.cpp)
target_link_libraries(isoctx_compare PUBLIC isoctx_cli PRIVATE isoctx_problems)
set_target_properties(isoctx_compare PROPERTIES UNITY_BUILD ON)

add_executable(isoctx-compare compare/main.cpp)
target_link_libraries(isoctx-compare PRIVATE isoctx_compare)

add_executable(isoctx_command
  main.cpp
  compare.cpp
  info.cpp
  report.cpp)
set_target_properties(isoctx_command PROPERTIES OUTPUT_NAME isoctx)
target_link_libraries(isoctx_command PRIVATE isoctx_cli)
add_dependencies(isoctx_command isoctx-compare)
