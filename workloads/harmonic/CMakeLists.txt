isoctx_add_unit(isoctx_workloads harmonic src/fused.cu src/gemm.cpp src/harmonic.cpp src/parts.cu src/row_plan.cpp)
target_link_libraries(isoctx_workloads PRIVATE CUDA::cublas)
