isoctx_tool_library(isoctx_cli command.cpp outputs.cpp)
target_link_libraries(isoctx_cli PUBLIC isoctx_results isoctx_system PRIVATE CLI11::CLI11)
target_compile_options(isoctx_cli PRIVATE -O0) # Optimising the parser takes half a minute.
