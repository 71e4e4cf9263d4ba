# Each snippet of C or C++ in the manual compiles.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cpp DEPENDS ${pages} join_snippets.cmake read_snippets.cmake
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=snippets.cpp
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/join_snippets.cmake)
add_library(manual_snippets OBJECT EXCLUDE_FROM_ALL snippets.cpp)
set_target_properties(manual_snippets PROPERTIES UNITY_BUILD OFF)
target_include_directories(manual_snippets PRIVATE . ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(manual_snippets PRIVATE tinyml::tinyml $<TARGET_NAME_IF_EXISTS:tinyml::mpi> Catch2::Catch2)
target_compile_definitions(manual_snippets PRIVATE MANUAL_HAS_CHECK_OP $<$<TARGET_EXISTS:tinyml::mpi>:MANUAL_HAS_MPI>)
target_compile_options(manual_snippets PRIVATE -O0 -w)
add_test(NAME docs/snippets COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target manual_snippets)
set_tests_properties(docs/snippets PROPERTIES RESOURCE_LOCK build_folder)

# Each row of the page of habits also runs, and gives the result that it states.
set(habits_page ${PROJECT_SOURCE_DIR}/docs/from-numpy-and-pytorch.md)
add_custom_command(OUTPUT habits.cpp DEPENDS ${habits_page} write_habits.cmake read_snippets.cmake
                   COMMAND ${CMAKE_COMMAND} -DPAGE=${habits_page} -DOUTPUT=habits.cpp
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/write_habits.cmake)
add_executable(manual_habits habits.cpp ../support/temp_directory.cpp)
set_target_properties(manual_habits PROPERTIES UNITY_BUILD OFF)
target_include_directories(manual_habits PRIVATE . ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(manual_habits PRIVATE tinyml::io catch_main)
tinyml_configure(manual_habits)
target_compile_options(manual_habits PRIVATE -O0 -w)
add_test(NAME docs/habits COMMAND manual_habits --warn NoTests)
