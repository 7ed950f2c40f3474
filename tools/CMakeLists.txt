find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)

# GCC 12 warns falsely about a literal plus a temporary std::string. clang-tidy reads the same options.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-unknown-warning-option>")

# A static library whose headers are included by their path from this folder.
function(isoctx_tool_library target)
  add_library(${target} STATIC ${ARGN})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${target} PUBLIC isoctx::isoctx fmt::fmt-header-only)
  isoctx_one_unit(${target})
endfunction()

# Each folder uses only those before it.
foreach(folder lapack matrix_market results system cli problems bench audit command)
  add_subdirectory(${folder})
endforeach()
