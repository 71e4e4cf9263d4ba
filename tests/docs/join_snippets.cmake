# Joins the manual's snippets of C and C++ into one source. Usage: cmake -DROOT=... -DOUTPUT=... -P join_snippets.cmake
#
# Each gets a namespace inside that of the one before it on its page. Classes and functions at its start are defined
# there, and the statements after them become a function. What they leave undeclared is in context.hpp.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/read_snippets.cmake)

function(append_snippet language text line)
  # The tutorial's files are built whole, by the test of the installed package.
  if(language STREQUAL "cmake" OR text MATCHES "^// [a-z_]+\\.cpp\n")
    return()
  endif()
  set(condition 1)
  if(text MATCHES "distribute/mpi.hpp")
    set(condition "defined(MANUAL_HAS_MPI)")
  elseif(text MATCHES "check_op\\(")
    set(condition "defined(MANUAL_HAS_CHECK_OP)")
  endif()
  string(REGEX MATCHALL "#include <[^>]+>" includes "${text}")
  list(FILTER includes EXCLUDE REGEX "distribute/mpi.hpp")
  list(TRANSFORM includes APPEND "\n")
  file(APPEND ${OUTPUT}.includes ${includes})
  string(REGEX REPLACE "#include <[^>]+>" "" text "${text}")
  set(definitions "")
  if(text MATCHES "(^|\n)(class |struct |int main)" AND text MATCHES "^(.*\n};?\n)(.*)$")
    set(definitions "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
  endif()
  file(APPEND ${OUTPUT}.body "namespace line_${line} {\n#if ${condition}\n#line ${line} \"${shown}\"\n"
                             "${definitions}" "auto statements() {" "${text}" "}\n#endif\n")
  file(APPEND ${OUTPUT}.closing "}")
endfunction()

file(WRITE ${OUTPUT}.includes "#include \"context.hpp\"\n")
file(WRITE ${OUTPUT}.body "")
file(GLOB pages RELATIVE ${ROOT} ${ROOT}/*.md ${ROOT}/docs/*.md)
foreach(page IN LISTS pages)
  set(shown ${page})
  cmake_path(GET page STEM name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(APPEND ${OUTPUT}.body "namespace manual::context::page_${name} {\n")
  file(WRITE ${OUTPUT}.closing "}")
  for_each_snippet(${ROOT}/${page} append_snippet)
  file(READ ${OUTPUT}.closing closing)
  file(APPEND ${OUTPUT}.body "${closing}\n")
endforeach()
execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${OUTPUT}.includes ${OUTPUT}.body OUTPUT_FILE ${OUTPUT}
                COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE ${OUTPUT}.includes ${OUTPUT}.body ${OUTPUT}.closing)
