# Installs the libraries, the headers and the files for find_package and pkg-config, and sets up
# CPack. The programs install themselves.
include(CMakePackageConfigHelpers)

install(TARGETS oarlock oarlock_model_parser oarlock_paddle_lite oarlock_headers
  EXPORT OarlockTargets)
install(DIRECTORY include/oarlock TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)

# Only static libraries hand their dependencies on to apps.
set(pc_requires "")
set(pc_libs "")
if(NOT BUILD_SHARED_LIBS)
  set(pc_requires "fmt libhwy libarchive zlib")
  set(pc_libs "-pthread -lstdc++ -lm")
  foreach(dependency ${all_dependencies})
    if(IS_ABSOLUTE ${dependency})
      string(PREPEND pc_libs "${dependency} ")
    elseif(NOT dependency MATCHES "::")
      string(PREPEND pc_libs "-l${dependency} ")
    endif()
  endforeach()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Oarlock)
install(EXPORT OarlockTargets NAMESPACE Oarlock:: DESTINATION ${package_folder})
configure_file(cmake/OarlockConfig.cmake.in OarlockConfig.cmake @ONLY)
write_basic_package_version_file(OarlockConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/OarlockConfig.cmake ${PROJECT_BINARY_DIR}/OarlockConfigVersion.cmake
  DESTINATION ${package_folder})

# Relative to the .pc file, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH pc_includedir
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(package oarlock oarlock-paddle-lite oarlock-paddle-inference)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME oarlock)
  set(CPACK_PACKAGE_CONTACT "The Oarlock project")
  set(CPACK_PACKAGE_DESCRIPTION
    "The libraries, their headers, and the programs oarlock and model-inspect.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib)
  # Also runs ldconfig when the package is installed.
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
