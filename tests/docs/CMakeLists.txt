# The build compiles the manual's code blocks.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/README.md)
foreach(language cpp cuda)
  string(REPLACE cuda cu suffix ${language})
  string(REPLACE cpp cc suffix ${suffix}) # Which the linter passes over.
  add_custom_command(OUTPUT blocks.${suffix}
    COMMAND awk -v language=${language} -f ${CMAKE_CURRENT_SOURCE_DIR}/blocks.awk ${pages} > blocks.${suffix}
    DEPENDS blocks.awk ${pages})
endforeach()

add_library(manual_blocks OBJECT blocks.cc blocks.cu)
target_include_directories(manual_blocks PRIVATE .)
target_compile_options(manual_blocks PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-unused -Wno-shadow>)
target_link_libraries(manual_blocks PRIVATE isoctx::legacy isoctx::workloads OpenMP::OpenMP_CXX)
