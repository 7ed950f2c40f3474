isoctx_add_unit(isoctx-bench legacy suite.cpp)

add_executable(isoctx-bench-legacy program.cu)
add_dependencies(isoctx-bench isoctx-bench-legacy isoctx_command)
