isoctx_tool_library(isoctx_matrix_market lines.cpp matrix_market.cpp)
target_link_libraries(isoctx_matrix_market PRIVATE ZLIB::ZLIB)
