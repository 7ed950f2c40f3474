isoctx_add_unit(isoctx_workloads lu
  src/blocked.cu
  src/c_interface.cpp
  src/dispatch.cpp
  src/gather.cu
  src/lu.cpp
  src/lu_batch.cpp
  src/pinned_arena.cpp
  src/staging.cpp
  src/strips.cu
  src/substitution.cu)
