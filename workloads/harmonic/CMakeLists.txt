target_sources(isoctx_workloads PRIVATE src/harmonic.cpp src/row_plan.cpp src/harmonic_kernels.cu)
