target_sources(isoctx-bench PRIVATE suite.cpp vendor.cpp)
