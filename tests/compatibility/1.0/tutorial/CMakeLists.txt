# CMakeLists.txt
cmake_minimum_required(VERSION 3.25)
project(tutorial CXX)
find_package(tinyml 1.0 REQUIRED COMPONENTS io)
find_package(Catch2 2 REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE tinyml::io)
tinyml_embed_file(classify stripes_model stripes.keras)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE tinyml::io)

add_executable(cost_test cost_test.cpp)
target_link_libraries(cost_test PRIVATE tinyml::io Catch2::Catch2)

enable_testing()
add_test(NAME classify COMMAND classify)
add_test(NAME train COMMAND train WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME cost COMMAND cost_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
