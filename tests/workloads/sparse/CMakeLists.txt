find_package(rapidcheck REQUIRED)

# The sparse formats, and the two workloads that are built on them.
isoctx_test(sparse_test DRIVERS ${workload_driver}
  SOURCES
    bad_input_test.cpp
    neighbour_test.cpp
    property_test.cpp
    ../gridding/gridding_test.cpp
    ../gridding/pipeline_test.cpp
    ../harmonic/harmonic_test.cpp
  LIBRARIES isoctx_problems rapidcheck)
