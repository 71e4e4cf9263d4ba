# Under add_subdirectory or FetchContent, find_package(tinyml) finds the targets of this build.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/tinyml-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/tinyml-config.cmake
     "set(_tinyml_problem \"this build has it turned off\")\n"
     "include(\"${PROJECT_SOURCE_DIR}/cmake/check_components.cmake\")\n")
