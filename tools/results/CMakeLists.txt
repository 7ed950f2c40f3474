isoctx_tool_library(isoctx_results
  cell_section.cpp changes.cpp csv.cpp document.cpp html.cpp json.cpp measurement.cpp terminal.cpp)
target_link_libraries(isoctx_results PRIVATE nlohmann_json::nlohmann_json)
