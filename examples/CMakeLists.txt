find_package(OpenMP REQUIRED COMPONENTS CXX)

# An example checks its own result. It exits with 77 where there is no GPU.
function(isoctx_example source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE isoctx::isoctx ${ARGN})
  set_property(GLOBAL APPEND PROPERTY isoctx_examples ${name})
endfunction()

isoctx_example(legacy_globals.cu)
isoctx_example(overlap_cpu_gpu.cpp CUDA::cublas)
isoctx_example(openmp_solve.cpp isoctx::workloads OpenMP::OpenMP_CXX)
isoctx_example(mri_gridding.cpp isoctx::workloads OpenMP::OpenMP_CXX)
isoctx_example(harmonic_balance.cpp isoctx::workloads)
isoctx_example(cg_sense.cpp isoctx::workloads CUDA::cublas)
isoctx_example(gmres.cpp isoctx::workloads CUDA::cublas)
