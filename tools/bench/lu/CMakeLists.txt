target_sources(isoctx-bench PRIVATE device_rows.cpp host_rows.cpp suite.cpp)
target_link_libraries(isoctx-bench PRIVATE CUDA::cusolver)
