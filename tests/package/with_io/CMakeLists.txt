# A host that opens model files, and enables only C++.
cmake_minimum_required(VERSION 3.25)
project(tinyml_with_io CXX)

find_package(tinyml REQUIRED COMPONENTS io media)
find_package(tinyml REQUIRED OPTIONAL_COMPONENTS no_such_component)
enable_testing()

add_executable(save_and_load save_and_load.cpp)
target_link_libraries(save_and_load PRIVATE tinyml::io)
add_test(NAME save_and_load COMMAND save_and_load)

add_executable(media media.cpp)
target_link_libraries(media PRIVATE tinyml::media)
add_test(NAME media COMMAND media)

# The core library must bring none of the file libraries with it.
get_target_property(links tinyml::tinyml INTERFACE_LINK_LIBRARIES)
if(links MATCHES "(lib|::)(hdf5|HDF5|zip|png|jpeg|exif|sndfile)")
  message(FATAL_ERROR "tinyml::tinyml links ${links}")
endif()
