# Copies the snippets, the tutorial and the examples of the checkout in ROOT into the folder of a release.
# Usage: cmake -DROOT=... -DFOLDER=... -P copy_programs.cmake
cmake_minimum_required(VERSION 3.25)
set(docs ${CMAKE_CURRENT_LIST_DIR}/../docs)

file(COPY ${docs}/context.hpp DESTINATION ${FOLDER}/manual)
set(OUTPUT ${FOLDER}/manual/snippets.cpp)
include(${docs}/join_snippets.cmake)

write_tutorial(${ROOT} ${FOLDER}/tutorial)

file(GLOB examples ${ROOT}/examples/*.cpp)
file(COPY ${examples} DESTINATION ${FOLDER}/examples)
file(COPY ${ROOT}/examples/data DESTINATION ${FOLDER}/examples PATTERN *.py EXCLUDE)
file(STRINGS ${ROOT}/examples/CMakeLists.txt arguments REGEX "^set\\([a-z_0-9]+_test_arguments ")
list(JOIN arguments "\n" arguments)
string(REPLACE CMAKE_CURRENT_SOURCE_DIR CMAKE_CURRENT_LIST_DIR arguments "${arguments}")
file(WRITE ${FOLDER}/examples/arguments.cmake "${arguments}\n")
