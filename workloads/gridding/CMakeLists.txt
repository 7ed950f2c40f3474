set(sources src/gridding.cpp src/gridding_pipeline.cpp src/pipeline_slot.cpp)
target_sources(isoctx_workloads PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY isoctx_workloads PROPERTIES UNITY_GROUP sparse)
target_sources(isoctx_workloads PRIVATE src/fft.cu)
