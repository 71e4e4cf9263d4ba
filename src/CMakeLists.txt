find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_package(xtensor REQUIRED)
find_package(xtensor-blas REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
# What the installed package looks for again; see cmake/tinyml-config.cmake.in.
list(GET BLAS_LIBRARIES 0 blas_library)
if(NOT BUILD_SHARED_LIBS)
  set(tinyml_link_files ${blas_library} ${ZLIB_LIBRARIES} PARENT_SCOPE)
endif()

# Layers and options are laid out in the headers, and a minor release may append to them.
set(tinyml_soversion ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

function(tinyml_library target)
  add_library(${target} ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                       PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE TINYML_COMPILING_LIBRARY)  # Tells its ops from those of users.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # A section for each function lets the linker drop whatever a program does not use.
  target_compile_options(${target} PRIVATE
                         "$<${tinyml_optimized}:-ffunction-sections;-fdata-sections;-fno-semantic-interposition>"
                         "$<${tinyml_untyped}:-O2;-DNDEBUG>")
  tinyml_configure(${target})
  if(BUILD_SHARED_LIBS)
    # All is hidden but what exported.hpp declares, which each source gets first.
    tinyml_precompile(${target} exported)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                          DISABLE_PRECOMPILE_HEADERS OFF VERSION ${PROJECT_VERSION} SOVERSION ${tinyml_soversion})
    tinyml_find_libraries_from(${target} ${CMAKE_INSTALL_FULL_LIBDIR})
  else()
    tinyml_precompile(${target} standard)
  endif()
  tinyml_group_by_folder(${target} 12)
endfunction()

tinyml_sources(library_sources platform support runtime core recording ops linalg autograd graph backends profiler layers model
               train data distribute bench zoo)
tinyml_sources(mpi_sources distribute/mpi)
list(REMOVE_ITEM library_sources ${mpi_sources})
# The profiler's report is compiled in: style.css, say, takes the place of @style_css@ in a source.
file(GLOB report_files CONFIGURE_DEPENDS profiler/report/*.html profiler/report/*.css profiler/report/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${report_files})
foreach(file IN LISTS report_files)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${file} ${name})
endforeach()
configure_file(profiler/report/sources.cpp.in report_sources.cpp @ONLY)

tinyml_library(tinyml ${library_sources} ${CMAKE_CURRENT_BINARY_DIR}/report_sources.cpp)
target_include_directories(tinyml SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
add_library(tinyml::tinyml ALIAS tinyml)
target_link_libraries(tinyml PUBLIC fmt::fmt xtensor
                             PRIVATE hwy::hwy Threads::Threads
                                     "$<BUILD_INTERFACE:xtensor-blas;BLAS::BLAS;ZLIB::ZLIB;nlohmann_json::nlohmann_json>")
target_link_options(tinyml INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>)

# Highway compiles a kernel's file once for each instruction set, by having it include itself.
tinyml_sources(kernel_sources backends/cpu/kernels)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
if(TINYML_SANITIZE OR TINYML_SANITIZE_THREADS OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  # Unoptimized, each vector operation is a call, and the tests take minutes.
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -O1)
endif()

tinyml_sources(io_sources io)
if(TINYML_BUILD_IO AND io_sources)
  find_package(HDF5 REQUIRED COMPONENTS C)
  # Debian's CMake package for libzip names programs that libzip-dev does not install.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
  list(GET HDF5_C_LIBRARIES 0 hdf5_library)
  if(TARGET ${hdf5_library})
    get_target_property(hdf5_library ${hdf5_library} LOCATION)
  endif()
  if(NOT BUILD_SHARED_LIBS)
    set(tinyml_io_link_files ${hdf5_library} ${libzip_LINK_LIBRARIES} ${ZLIB_LIBRARIES} PARENT_SCOPE)
  endif()

  tinyml_library(tinyml_io ${io_sources})
  add_library(tinyml::io ALIAS tinyml_io)
  set_target_properties(tinyml_io PROPERTIES EXPORT_NAME io)
  target_include_directories(tinyml_io SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  target_link_libraries(tinyml_io PUBLIC tinyml PRIVATE
                        "$<BUILD_INTERFACE:HDF5::HDF5;ZLIB::ZLIB;PkgConfig::libzip>")
endif()

if(TARGET tinyml::io)
  # The C interface is always a shared library, for hosts in other languages to load.
  tinyml_sources(c_sources c)
  add_library(tinyml_c SHARED ${c_sources})
  add_library(tinyml::c ALIAS tinyml_c)
  set(c_exports ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
  set_target_properties(tinyml_c PROPERTIES EXPORT_NAME c SOVERSION 1 LINK_DEPENDS ${c_exports})
  tinyml_find_libraries_from(tinyml_c ${CMAKE_INSTALL_FULL_LIBDIR})
  target_include_directories(tinyml_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                      PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(tinyml_c PRIVATE $<BUILD_INTERFACE:tinyml::io>)
  target_link_options(tinyml_c PRIVATE "LINKER:--version-script=${c_exports}")
  tinyml_configure(tinyml_c)
endif()

if(TINYML_BUILD_MPI)
  set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Use only MPI's C interface")
  find_package(MPI 3.0 COMPONENTS CXX GLOBAL)
endif()
if(TINYML_BUILD_MPI AND MPI_CXX_FOUND)
  tinyml_library(tinyml_mpi ${mpi_sources})
  add_library(tinyml::mpi ALIAS tinyml_mpi)
  set_target_properties(tinyml_mpi PROPERTIES EXPORT_NAME mpi)
  target_link_libraries(tinyml_mpi PUBLIC tinyml MPI::MPI_CXX)
  # The core refers to this function weakly, which alone takes nothing out of an archive, and keeps no shared library.
  target_link_options(tinyml_mpi INTERFACE LINKER:-u,tinyml_mpi_world_v1 $<$<BOOL:${BUILD_SHARED_LIBS}>:LINKER:--no-as-needed>)
endif()

tinyml_sources(cli_sources cli suites)
if(TINYML_BUILD_CLI AND TARGET tinyml::io AND cli_sources)
  find_package(CLI11 REQUIRED)
  add_executable(tinyml_cli ${cli_sources})
  set_target_properties(tinyml_cli PROPERTIES OUTPUT_NAME tinyml RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  tinyml_find_libraries_from(tinyml_cli ${CMAKE_INSTALL_FULL_BINDIR})
  target_link_libraries(tinyml_cli PRIVATE tinyml::io CLI11::CLI11)
  target_include_directories(tinyml_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Without libedit, the profiler's prompt has no history and no completion.
  pkg_check_modules(libedit QUIET IMPORTED_TARGET libedit)
  if(libedit_FOUND)
    target_link_libraries(tinyml_cli PRIVATE PkgConfig::libedit)
    target_compile_definitions(tinyml_cli PRIVATE TINYML_HAVE_LIBEDIT)
  endif()
  # The program does not link MPI, which would slow every start. It loads this module when it is asked for ranks.
  target_link_libraries(tinyml_cli PRIVATE ${CMAKE_DL_LIBS})
  file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tinyml)
  target_compile_definitions(tinyml_cli PRIVATE TINYML_MODULE_FOLDER="${module_folder}")
  if(TARGET tinyml::mpi)
    add_library(tinyml_mpi_module MODULE distribute/mpi/communicator.cpp)
    set_target_properties(tinyml_mpi_module PROPERTIES PREFIX "" OUTPUT_NAME tinyml-mpi UNITY_BUILD OFF
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
    target_compile_features(tinyml_mpi_module PRIVATE cxx_std_20)
    target_include_directories(tinyml_mpi_module PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(tinyml_mpi_module PRIVATE MPI::MPI_CXX fmt::fmt Threads::Threads)
    tinyml_configure(tinyml_mpi_module)
    add_dependencies(tinyml_cli tinyml_mpi_module)
  endif()
  tinyml_configure(tinyml_cli)
  tinyml_group_by_folder(tinyml_cli 12)
  # Parsing flags needs no speed, and CLI11 is slow to optimize.
  set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS $<${tinyml_optimized}:-O1>)
endif()
