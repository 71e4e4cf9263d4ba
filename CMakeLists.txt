cmake_minimum_required(VERSION 3.25)
project(tinyml VERSION 0.1.0 LANGUAGES C CXX)  # Finding HDF5 needs C.

option(TINYML_BUILD_IO "Build tinyml::io, which reads and writes model and data files" ON)
option(TINYML_BUILD_CLI "Build the tinyml program" ${PROJECT_IS_TOP_LEVEL})
option(TINYML_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(TINYML_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TINYML_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/warnings.cmake)
add_subdirectory(src)

if(TINYML_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
