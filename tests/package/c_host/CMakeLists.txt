# A host written in C. It opens the model that the project with_io has saved.
cmake_minimum_required(VERSION 3.25)
project(tinyml_c_host C)

find_package(tinyml REQUIRED COMPONENTS c)
enable_testing()

add_executable(c_host c_host.c)
set_target_properties(c_host PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_host PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
target_link_libraries(c_host PRIVATE tinyml::c)
add_test(NAME c_host COMMAND c_host ${CMAKE_BINARY_DIR}/../with_io/model.keras)
