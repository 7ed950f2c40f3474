isoctx_add_unit(isoctx-bench gridding pipeline.cpp products.cpp sense.cpp suite.cpp transforms.cpp vendor_fft.cpp vendor_spmm.cpp)
