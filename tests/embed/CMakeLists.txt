# Exports its spdlog, as one that links the shared spdlog does, so that a guest could bind to it by mistake.
add_executable(host_program host_program.cpp)
target_include_directories(host_program PRIVATE ${PROJECT_SOURCE_DIR}/contexts/include)
target_link_libraries(host_program PRIVATE isoctx_spdlog isoctx_fmt ${CMAKE_DL_LIBS})
set_target_properties(host_program PROPERTIES ENABLE_EXPORTS ON)

configure_file(${PROJECT_SOURCE_DIR}/examples/pytorch_solve.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pytorch_solve.py COPYONLY)
