# The installed tree, its CMake and pkg-config files, and its packages. It can be moved as a whole.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/isoctx)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE cuda_flags)
list(JOIN cuda_flags " " cuda_flags)

# Installs those of the named targets that this build has.
function(isoctx_install)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "EXPORT" "")
  foreach(target IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT TARGET ${target})
      continue()
    endif()
    # The toolkit's libraries are seldom where the loader looks.
    set_target_properties(${target} PROPERTIES
      BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR}
      INSTALL_RPATH "$ORIGIN;$ORIGIN/${lib_from_bin};${CUDAToolkit_LIBRARY_DIR}")
    if(arg_EXPORT)
      install(TARGETS ${target} EXPORT ${arg_EXPORT} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    else()
      install(TARGETS ${target})
    endif()
  endforeach()
endfunction()

# A component of find_package(isoctx), with its headers and its pkg-config file, if this build has it.
function(isoctx_component component)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PC;ABOUT;REQUIRES;CFLAGS;LIBS" "TARGETS;FOLDERS")
  list(GET arg_TARGETS 0 library)
  if(NOT TARGET ${library})
    return()
  endif()
  string(REPLACE isoctx_ "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  isoctx_install(${arg_TARGETS} EXPORT ${component})
  install(EXPORT ${component} NAMESPACE isoctx:: DESTINATION ${config_folder})

  list(TRANSFORM arg_FOLDERS APPEND /include/isoctx)
  file(GLOB headers ${arg_FOLDERS})
  install(DIRECTORY ${headers} TYPE INCLUDE)

  configure_file(cmake/isoctx.pc.in ${arg_PC}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${arg_PC}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

isoctx_component(contexts TARGETS isoctx FOLDERS core contexts
  PC isoctx ABOUT "${PROJECT_DESCRIPTION}"
  CFLAGS "-I\${includedir} ${cuda_flags}" LIBS "-lisoctx -lboost_thread -lpthread")
isoctx_component(workloads TARGETS isoctx_workloads FOLDERS workloads/*
  PC isoctx-workloads ABOUT "Batched LU, MRI gridding and the harmonic operator"
  REQUIRES isoctx LIBS -lisoctx_workloads)
isoctx_component(legacy TARGETS isoctx_legacy isoctx_for_virtual_gpus FOLDERS contexts/legacy
  PC isoctx-legacy ABOUT "The hooks that apply a context model to runtime-API code"
  REQUIRES isoctx LIBS "-Wl,--push-state,--no-as-needed,-lisoctx_legacy,--pop-state")
if(TARGET isoctx_old_source)
  get_target_property(wrapping isoctx_old_source INTERFACE_LINK_OPTIONS)
  string(REPLACE LINKER: -Wl, wrapping ${wrapping})
  isoctx_component(old_source TARGETS isoctx_old_source FOLDERS contexts/legacy/old_source
    PC isoctx-old-source ABOUT "Compiles CUDA 3.2 code on today's toolkit"
    CFLAGS "-I\${includedir} ${cuda_flags} -include isoctx/old_source.h" LIBS "${wrapping} -lisoctx_old_source -lstdc++")
endif()

# The programs, and the libraries that only they load.
isoctx_install(isoctx_command isoctx-compare isoctx-bench isoctx-bench-legacy
  isoctx_lapack isoctx_virtual_gpus isoctx_audit)
install(DIRECTORY docs/ TYPE DOC)

configure_file(cmake/isoctxConfig.cmake.in isoctxConfig.cmake @ONLY)
write_basic_package_version_file(isoctxConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/isoctxConfig.cmake ${PROJECT_BINARY_DIR}/isoctxConfigVersion.cmake
  DESTINATION ${config_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_FILE_NAME isoctx-${PROJECT_VERSION}-cuda${CUDAToolkit_VERSION_MAJOR}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The isoctx maintainers")
  set(CPACK_STRIP_FILES ON)
  # The toolkit comes in too many ways to be a dependency.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libstdc++6 (>= 12), libgomp1, zlib1g, libboost-thread-dev (>= 1.74)")
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  include(CPack)
endif()
