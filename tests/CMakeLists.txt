find_package(Catch2 2 REQUIRED)

set(TINYML_TEST_FILTER "." CACHE STRING "Build only the test files whose path under tests/ matches this expression")
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER test_sources INCLUDE REGEX "${TINYML_TEST_FILTER}")
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)

add_executable(tinyml_tests main.cpp ${support_sources} ${test_sources})
target_include_directories(tinyml_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tinyml_tests PRIVATE TINYML_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(tinyml_tests PRIVATE tinyml::tinyml $<TARGET_NAME_IF_EXISTS:tinyml::io> Catch2::Catch2)
tinyml_enable_warnings(tinyml_tests)

add_test(NAME unit COMMAND tinyml_tests)
