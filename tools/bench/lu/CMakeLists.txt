isoctx_add_unit(isoctx-bench lu device_rows.cpp host_rows.cpp suite.cpp)
target_link_libraries(isoctx-bench PRIVATE CUDA::cusolver)
