# Install rules, and the package that find_package(tinyml) reads. It holds no path of its own, so it can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tinyml)

install(DIRECTORY include/tinyml TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
foreach(library IN ITEMS tinyml tinyml_io tinyml_c tinyml_mpi)
  if(TARGET ${library})
    install(TARGETS ${library} EXPORT ${library}-targets)
    install(EXPORT ${library}-targets NAMESPACE tinyml:: DESTINATION ${package_dir})
  endif()
endforeach()
if(TARGET tinyml_cli)
  install(TARGETS tinyml_cli)
endif()
if(TARGET tinyml_mpi_module)
  install(TARGETS tinyml_mpi_module DESTINATION ${CMAKE_INSTALL_LIBDIR}/tinyml)
endif()

configure_file(cmake/tinyml-config.cmake.in tinyml-config.cmake @ONLY)
write_basic_package_version_file(tinyml-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tinyml-config.cmake ${PROJECT_BINARY_DIR}/tinyml-config-version.cmake
        DESTINATION ${package_dir})
