# OpenBLAS, cut down to LU and to current processors: 36 MB become 6, which travel with the programs.
find_library(ISOCTX_OPENBLAS libopenblas.a PATH_SUFFIXES openblas-pthread REQUIRED)

isoctx_shared_library(isoctx_lapack ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_sources(isoctx_lapack PRIVATE lapack.cpp)
target_include_directories(isoctx_lapack PUBLIC ..)
target_link_libraries(isoctx_lapack PRIVATE ${ISOCTX_OPENBLAS} Threads::Threads)
target_link_options(isoctx_lapack PRIVATE LINKER:--gc-sections LINKER:--wrap=getenv)

# Each name is a table of kernels. One that is already defined stays in the archive.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(core CORE2 PENRYN DUNNINGTON NEHALEM SANDYBRIDGE ATOM NANO OPTERON OPTERON_SSE3 BARCELONA BOBCAT
               BULLDOZER PILEDRIVER STEAMROLLER EXCAVATOR COOPERLAKE SAPPHIRERAPIDS)
    target_link_options(isoctx_lapack PRIVATE LINKER:--defsym=gotoblas_${core}=gotoblas_PRESCOTT)
  endforeach()
endif()
