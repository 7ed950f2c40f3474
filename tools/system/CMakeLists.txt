isoctx_tool_library(isoctx_system child.cpp files.cpp gpu.cpp signals.cpp)
target_compile_definitions(isoctx_system PUBLIC ISOCTX_VERSION="${PROJECT_VERSION}")
target_link_libraries(isoctx_system PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
