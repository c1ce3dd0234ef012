# The headers and the CMake package. Nothing installed holds an absolute path, so the tree can move.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mezzo)
set(has_io FALSE)
if(TARGET mezzo_io)
  set(has_io TRUE)
endif()
set(has_cuda FALSE)
if(TARGET cuda_headers)
  set(has_cuda TRUE)
endif()

configure_file(cmake/mezzo-config.cmake.in mezzo-config.cmake @ONLY)
write_basic_package_version_file(mezzo-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(DIRECTORY include/mezzo TYPE INCLUDE)
# Apart, so that a program that does not use it needs no MPI.
if(TARGET mezzo_mpi)
  install(EXPORT mezzo_mpi NAMESPACE mezzo:: FILE mezzo-mpi-targets.cmake DESTINATION ${package_dir})
endif()
install(EXPORT mezzo NAMESPACE mezzo:: FILE mezzo-targets.cmake DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/mezzo-config.cmake
  ${PROJECT_BINARY_DIR}/mezzo-config-version.cmake
  DESTINATION ${package_dir})

# `cpack` makes a Debian package of whatever was built.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Mezzo project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
  include(CPack)
endif()
