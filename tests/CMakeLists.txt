find_package(Catch2 2 REQUIRED)
if(NOT TARGET tinyml::tinyml)
  message(FATAL_ERROR "The tests need tinyml::tinyml; clear TINYML_TARGETS, or set TINYML_BUILD_TESTS=OFF")
endif()
if(BUILD_SHARED_LIBS)
  message(FATAL_ERROR "The tests reach into the libraries, so they need static ones; set TINYML_BUILD_TESTS=OFF")
endif()

set(TINYML_TEST_FILTER "." CACHE STRING "Build only the test files whose path under tests/ matches this expression")
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "^compatibility/[0-9]")  # Frozen programs, with a main of their own.
list(FILTER test_sources INCLUDE REGEX "${TINYML_TEST_FILTER}")
if(NOT TARGET tinyml::io)
  list(FILTER test_sources EXCLUDE REGEX "^(io|c|compatibility|fuzz|depth)/")
endif()
if(NOT TARGET tinyml::mpi OR NOT TARGET tinyml::io)
  list(FILTER test_sources EXCLUDE REGEX "^distribute/mpi_")
endif()
if(NOT TARGET tinyml_cli)
  list(FILTER test_sources EXCLUDE REGEX "^cli/")
endif()
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)

add_library(catch_main OBJECT main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_compile_features(catch_main PRIVATE cxx_std_20)
target_compile_options(catch_main PRIVATE -O0)
tinyml_configure(catch_main)

add_executable(tinyml_tests ${support_sources} ${test_sources})
target_include_directories(tinyml_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tinyml_tests PRIVATE TINYML_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The tests spend their time in the library; optimizing them would triple their build for nothing.
target_compile_options(tinyml_tests PRIVATE $<${tinyml_optimized}:-O0>)
target_link_libraries(tinyml_tests PRIVATE tinyml::tinyml $<TARGET_NAME_IF_EXISTS:tinyml::io>
                                           $<TARGET_NAME_IF_EXISTS:tinyml::c> catch_main)
tinyml_configure(tinyml_tests)
tinyml_precompile(tinyml_tests tests)
tinyml_group_by_folder(tinyml_tests 8)
if(test_sources MATCHES "(^|;)cli/")
  add_dependencies(tinyml_tests tinyml_cli)
endif()
if(test_sources MATCHES "distribute/mpi_")
  target_link_libraries(tinyml_tests PRIVATE tinyml::mpi)
endif()
if(TARGET tinyml::mpi)
  add_executable(ranks_speed EXCLUDE_FROM_ALL peers/ranks_speed.cpp)
  target_link_libraries(ranks_speed PRIVATE tinyml::mpi)
  tinyml_configure(ranks_speed)
endif()

if(TARGET tinyml::io)
  target_include_directories(tinyml_tests SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  target_link_libraries(tinyml_tests PRIVATE tinyml_use_zlib)
  add_executable(tinyml_depth_benchmark EXCLUDE_FROM_ALL depth/depth_benchmark.cpp support/temp_directory.cpp)
  target_include_directories(tinyml_depth_benchmark PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(tinyml_depth_benchmark PRIVATE tinyml::io)
  tinyml_configure(tinyml_depth_benchmark)
  add_executable(open_sizes_speed EXCLUDE_FROM_ALL peers/open_sizes_speed.cpp)
  target_include_directories(open_sizes_speed PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(open_sizes_speed PRIVATE tinyml::io)
  tinyml_configure(open_sizes_speed)
  add_executable(report_pages EXCLUDE_FROM_ALL interop/profiler/report_pages.cpp)
  target_link_libraries(report_pages PRIVATE tinyml::io)
  tinyml_configure(report_pages)
endif()

# One test for each file, so that they run side by side: tests/ops/matmul_test.cpp is "ops/matmul".
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM tag)
  string(REGEX REPLACE "_test\\.cpp$" "" name ${source})
  add_test(NAME ${name} COMMAND tinyml_tests --filenames-as-tags --warn NoTests "[#${tag}]~[.]"
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

if(test_sources MATCHES "(^|;)embedding/")
  add_subdirectory(embedding)
endif()

if(test_sources MATCHES "(^|;)compatibility/")
  add_subdirectory(compatibility)
endif()
if(TARGET tinyml::io)
  add_subdirectory(docs)
endif()

add_test(NAME project/includes COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                                       -P ${CMAKE_CURRENT_SOURCE_DIR}/project/check_includes.cmake)
add_test(NAME project/includes_refused COMMAND ${CMAKE_COMMAND} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/includes_refused
                                               -P ${CMAKE_CURRENT_SOURCE_DIR}/project/includes_refused.cmake)
if(TINYML_INSTALL)
  set(size_limit 5000000)
  if(NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR TINYML_SANITIZE OR TINYML_SANITIZE_THREADS OR TINYML_COVERAGE)
    set(size_limit 0)
  endif()
  add_test(NAME project/package
           COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package
                   -DCONFIG=$<CONFIG> -DCOMPILER=${CMAKE_CXX_COMPILER} -DGENERATOR=${CMAKE_GENERATOR}
                   "-DPREFIXES=${CMAKE_PREFIX_PATH}" -DWITH_IO=$<TARGET_EXISTS:tinyml_io>
                   -DWITH_MPI=$<TARGET_EXISTS:tinyml_mpi> -DWITH_STATIC_HDF5=$<TARGET_EXISTS:tinyml_hdf5>
                   -DSIZE_LIMIT=${size_limit}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check_package.cmake)
  set_tests_properties(project/package PROPERTIES COST 100)
endif()
