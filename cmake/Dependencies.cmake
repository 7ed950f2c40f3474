find_package(CUDAToolkit 12.6 REQUIRED)
find_package(Threads REQUIRED)

# isoctx enters other people's programs, so it carries private copies of these two.
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

if(PROJECT_IS_TOP_LEVEL)
  set(Boost_USE_STATIC_LIBS ON) # Our programs then run where Boost is not installed.
endif()
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS thread)

add_library(isoctx_fmt ALIAS fmt::fmt-header-only)
add_library(isoctx_spdlog ALIAS spdlog::spdlog_header_only)
