# Programs that link only what they use. Each must work, and must load no library that it has no use for.
cmake_minimum_required(VERSION 3.25)
project(tinyml_small_links CXX)
enable_testing()

set(SIZE_LIMIT 5000000 CACHE STRING "The most bytes of the stripped ONNX program, or 0 for any")
set(network "curl|ssl|tls|krb5")

# loads_none_of(<target> <expression for the names of libraries> [<most bytes>])
function(loads_none_of target libraries)
  add_test(NAME ${target}/size
           COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../check-size $<TARGET_FILE:${target}> ${libraries} ${ARGN})
endfunction()

# prints(<target> <model> <expression for its output>)
function(prints target model expected)
  add_test(NAME ${target}/${model} COMMAND ${target} ${model} WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
  set_tests_properties(${target}/${model} PROPERTIES PASS_REGULAR_EXPRESSION ${expected} FIXTURES_REQUIRED models)
endfunction()

add_subdirectory(onnx_alone)
find_package(tinyml REQUIRED COMPONENTS io core tfjs tflite)

# HDF5 must be fit for a shared library too.
add_library(write_models SHARED write_models.cpp)
target_link_libraries(write_models PRIVATE tinyml::io)
target_link_options(write_models PRIVATE LINKER:-z,defs)
file(CONFIGURE OUTPUT writer.cpp CONTENT "void write_models();\nint main() { write_models(); }\n")
add_executable(writer ${PROJECT_BINARY_DIR}/writer.cpp)
target_link_libraries(writer PRIVATE write_models)
add_test(NAME writer COMMAND writer WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
set_tests_properties(writer PROPERTIES FIXTURES_SETUP models)
loads_none_of(write_models ${network})

add_executable(predict_all $<TARGET_OBJECTS:predict>)
target_link_libraries(predict_all PRIVATE tinyml::core tinyml::io)  # The order of the targets does not matter.
foreach(model IN ITEMS model.onnx model.keras model.h5 model.json)
  prints(predict_all ${model} "^7.5\n")
endforeach()
loads_none_of(predict_all ${network})

add_executable(predict_tfjs $<TARGET_OBJECTS:predict>)
target_link_libraries(predict_tfjs PRIVATE tinyml::tfjs)
prints(predict_tfjs model.json "^7.5\n")
prints(predict_tfjs model.onnx "model.onnx: .*link the program with tinyml::onnx")
loads_none_of(predict_tfjs "blas|hdf5|zip|sz|re2|crypto|${network}")

# tinyml writes no .tflite file, so this one is a copy of the fixture outer_buffers.
configure_file(model.tflite model.tflite COPYONLY)
add_executable(predict_tflite $<TARGET_OBJECTS:predict>)
target_link_libraries(predict_tflite PRIVATE tinyml::tflite)
prints(predict_tflite model.tflite "^7.5\n")
prints(predict_all model.tflite "^7.5\n")
prints(predict_tflite model.json "link the program with tinyml::tfjs")
prints(predict_tfjs model.tflite "link the program with tinyml::tflite")
loads_none_of(predict_tflite "blas|hdf5|zip|sz|re2|crypto|flatbuffers|${network}")

add_executable(train train.cpp)
target_link_libraries(train PRIVATE tinyml::core)
add_test(NAME train COMMAND train)
loads_none_of(train "blas|hdf5|zip|sz|re2|crypto|${network}")
