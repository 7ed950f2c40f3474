isoctx_add_unit(isoctx_workloads sparse src/fft.cu src/gridding.cpp src/gridding_pipeline.cpp src/pipeline_slot.cpp)
