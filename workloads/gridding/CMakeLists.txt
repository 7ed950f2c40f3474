isoctx_add_unit(isoctx_workloads sparse
  src/chirp_fft.cu src/fft.cu src/fft_plan.cpp src/gridding.cpp src/gridding_pipeline.cpp src/pipeline_slot.cpp)
