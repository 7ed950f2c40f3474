target_sources(isoctx-bench PRIVATE suite.cpp)
target_compile_definitions(isoctx-bench PRIVATE BOOST_THREAD_VERSION=5) # The first with executors.
