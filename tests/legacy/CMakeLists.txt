add_subdirectory(programs)

isoctx_test(run_tests SOURCES audit_test.cpp promises_test.cpp run_test.cpp)
add_dependencies(run_tests isoctx_command legacy_programs)
isoctx_test(linked_tests SOURCES linked_test.cu LIBRARIES isoctx::legacy)
