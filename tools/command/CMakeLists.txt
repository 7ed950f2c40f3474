isoctx_tool_library(isoctx_compare
  compare/job_cell.cpp compare/program_cells.cpp
  compare/gridding.cpp compare/harmonic.cpp compare/lu.cpp)
target_link_libraries(isoctx_compare PUBLIC isoctx_cli PRIVATE isoctx_problems)

add_executable(isoctx-compare compare/main.cpp)
target_link_libraries(isoctx-compare PRIVATE isoctx_compare)

add_executable(isoctx_command
  main.cpp
  audit.cpp
  compare.cpp
  info.cpp
  preload.cpp
  report.cpp
  run.cpp)
set_target_properties(isoctx_command PROPERTIES OUTPUT_NAME isoctx)
target_link_libraries(isoctx_command PRIVATE isoctx_cli isoctx_judge)
target_include_directories(isoctx_command PRIVATE ${PROJECT_SOURCE_DIR}/contexts/legacy)
add_dependencies(isoctx_command isoctx-compare isoctx_audit isoctx_legacy isoctx_virtual_gpus)
isoctx_one_unit(isoctx_command)
target_compile_options(isoctx_command PRIVATE -O1)
