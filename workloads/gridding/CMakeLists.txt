target_sources(isoctx_workloads PRIVATE src/gridding.cpp src/gridding_pipeline.cpp src/pipeline_slot.cpp src/fft.cu)
