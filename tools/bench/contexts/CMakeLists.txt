isoctx_add_unit(isoctx-bench contexts suite.cpp)

# Boost.Thread has executors from version 5 on. In Boost 1.74 a template of theirs that nobody uses misspells a
# member, so clang must not parse it early. .clang-tidy has the same flags.
target_compile_definitions(isoctx-bench PRIVATE BOOST_THREAD_VERSION=5)
target_compile_options(isoctx-bench PRIVATE
  $<$<CXX_COMPILER_ID:Clang>:-fdelayed-template-parsing -Wno-delayed-template-parsing-in-cxx20>)
