isoctx_add_unit(isoctx-bench harmonic suite.cpp vendor.cpp)
