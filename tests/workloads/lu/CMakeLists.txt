find_package(rapidcheck REQUIRED)

isoctx_test(lu_test DRIVERS ${workload_driver}
  SOURCES batch_solver_test.cpp lu_batch_test.cpp lu_neighbour_test.cpp lu_property_test.cpp lu_test.cpp
    solver_faults_test.cpp
  LIBRARIES isoctx_problems rapidcheck)
