# Finds HDF5, and links it without its network drivers where that is possible.
#
# Debian's shared HDF5 loads curl, Kerberos and two TLS libraries for a driver that tinyml never uses. From its static
# archive, the linker takes only what is called. But the archive addresses `stdout` and `stderr` in a way that only a
# program may, so it cannot go into a shared library. tinyml_hdf5 is a copy that reads them from variables of its own.
find_package(HDF5 REQUIRED COMPONENTS C)
list(GET HDF5_C_LIBRARIES 0 hdf5_library)
if(TARGET ${hdf5_library})
  get_target_property(hdf5_library ${hdf5_library} LOCATION)
endif()
cmake_path(REPLACE_EXTENSION hdf5_library .a OUTPUT_VARIABLE hdf5_archive)

set(hdf5_copy_links FALSE)
if(TINYML_STATIC_HDF5 AND EXISTS ${hdf5_archive} AND CMAKE_OBJCOPY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hdf5_archive})
  file(SHA1 ${hdf5_archive} hdf5_hash)
  set(hdf5_folder ${CMAKE_CURRENT_BINARY_DIR}/hdf5/${hdf5_hash})
  set(hdf5_streams ${PROJECT_SOURCE_DIR}/cmake/hdf5_streams.cpp)
  set(hdf5_hide -Wl,--exclude-libs,libtinyml_hdf5.a)
  set(hdf5_filters ${HDF5_C_LIBRARIES})
  list(FILTER hdf5_filters INCLUDE REGEX "/lib(sz|aec|z)\\.")
  if(NOT EXISTS ${hdf5_folder}/libtinyml_hdf5.a)
    file(MAKE_DIRECTORY ${hdf5_folder})
    execute_process(COMMAND ${CMAKE_OBJCOPY} --redefine-sym stdout=tinyml_hdf5_stdout
                            --redefine-sym stderr=tinyml_hdf5_stderr ${hdf5_archive} ${hdf5_folder}/libtinyml_hdf5.a)
    execute_process(COMMAND ${CMAKE_AR} x libtinyml_hdf5.a WORKING_DIRECTORY ${hdf5_folder})
  endif()
  # Another system's archive may need other libraries, or may not be position-independent.
  try_compile(hdf5_copy_links SOURCES ${hdf5_streams} NO_CACHE COMPILE_DEFINITIONS -fPIC -fvisibility=hidden
              LINK_OPTIONS -shared -Wl,-z,defs -Wl,-u,H5Fopen ${hdf5_hide}
              LINK_LIBRARIES ${hdf5_folder}/libtinyml_hdf5.a ${hdf5_filters})
endif()

if(hdf5_copy_links)
  file(GLOB hdf5_objects ${hdf5_folder}/*.o)
  add_library(tinyml_hdf5 STATIC ${hdf5_objects} ${hdf5_streams})
  set_target_properties(tinyml_hdf5 PROPERTIES EXPORT_NAME hdf5 POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  target_link_libraries(tinyml_hdf5 INTERFACE ${hdf5_hide} "$<BUILD_INTERFACE:${hdf5_filters}>")
  tinyml_dependency(hdf5 TARGETS tinyml_hdf5)
  target_include_directories(tinyml_use_hdf5 INTERFACE ${HDF5_C_INCLUDE_DIRS})
else()
  message(STATUS "tinyml links the shared HDF5")
  tinyml_dependency(hdf5 TARGETS HDF5::HDF5 FILES ${hdf5_library} MODULES hdf5)
endif()
