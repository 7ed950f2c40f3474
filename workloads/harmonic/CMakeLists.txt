target_sources(isoctx_workloads PRIVATE src/gemm.cpp src/harmonic.cpp src/row_plan.cpp src/fused.cu src/parts.cu)
target_link_libraries(isoctx_workloads PRIVATE CUDA::cublas)
