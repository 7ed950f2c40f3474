target_sources(isoctx-bench PRIVATE pipeline.cpp products.cpp sense.cpp suite.cpp vendor_spmm.cpp)
