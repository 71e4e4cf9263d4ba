# Each source is one program, and one test: an example checks its own result.
file(GLOB example_sources CONFIGURE_DEPENDS *.cpp)
set(demo_test_arguments --quick)

foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF)
  target_link_libraries(example_${name} PRIVATE tinyml::io)
  tinyml_configure(example_${name})
  if(TINYML_BUILD_TESTS)
    add_test(NAME example/${name} COMMAND example_${name} ${${name}_test_arguments})
  endif()
endforeach()
