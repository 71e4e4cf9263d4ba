find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(xtensor REQUIRED)
find_package(xtensor-blas REQUIRED)
find_package(Threads REQUIRED)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)

# The sources in the given folders of src.
function(tinyml_sources result)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(tinyml_library target)
  add_library(${target} STATIC ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                       PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  tinyml_enable_warnings(${target})
endfunction()

tinyml_sources(library_sources core kernels ops autograd graph profiler layers model train data bench zoo)
tinyml_library(tinyml ${library_sources})
add_library(tinyml::tinyml ALIAS tinyml)
target_link_libraries(tinyml PUBLIC fmt::fmt xtensor
                             PRIVATE hwy::hwy $<BUILD_INTERFACE:xtensor-blas> BLAS::BLAS Threads::Threads)

if(TINYML_BUILD_IO)
  tinyml_sources(io_sources io)
  if(io_sources)
    find_package(HDF5 REQUIRED COMPONENTS C)
    find_package(ZLIB REQUIRED)
    find_package(nlohmann_json REQUIRED)
    # Debian's CMake package for libzip names programs that libzip-dev does not install.
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
    tinyml_library(tinyml_io ${io_sources})
    add_library(tinyml::io ALIAS tinyml_io)
    target_link_libraries(tinyml_io PUBLIC tinyml PRIVATE HDF5::HDF5 ZLIB::ZLIB PkgConfig::libzip
                                                          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  endif()
endif()
