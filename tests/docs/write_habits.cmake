# Makes a test of each row and each snippet of the page of habits. Usage: cmake -DPAGE=... -DOUTPUT=... -P write_habits.cmake
#
# The page's first snippet comes before each. A row's third cell has statements, each in backticks, and then the
# expression whose text its fourth cell gives, if that is not empty.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/read_snippets.cmake)

function(append_habit line code)
  get_property(setup GLOBAL PROPERTY setup)
  file(APPEND ${OUTPUT} "\nTEST_CASE_METHOD(tinyml::testing::Habit, \"line ${line}\") {\n${setup}"
                        "#line ${line} \"${PAGE}\"\n${code}\n}\n")
endfunction()

function(append_snippet language text line)
  get_property(has_setup GLOBAL PROPERTY setup SET)
  if(has_setup)
    append_habit(${line} "${text}")
  else()
    string(REGEX MATCHALL "#include <[^>]+>\n" includes "${text}")
    file(WRITE ${OUTPUT} ${includes} "\n#include \"habit.hpp\"\n")
    string(REGEX REPLACE "#include <[^>]+>\n" "" text "${text}")
    set_property(GLOBAL PROPERTY setup "${text}")
  endif()
endfunction()

function(append_row row line)
  if(NOT row MATCHES "^\\|[^|]*\\|[^|]*\\| `([^|]+)` \\|( `([^|`]+)`)? \\|$")
    message(FATAL_ERROR "${PAGE}:${line}: expected four cells, with code in the third")
  endif()
  set(code "${CMAKE_MATCH_1}")
  set(result "${CMAKE_MATCH_3}")
  if(NOT result STREQUAL "")
    string(REGEX REPLACE "([^`]+)$" "CHECK(shown(\\1) == \"${result}\");" code "${code}")
  endif()
  string(REPLACE "` `" " " code "${code}")
  append_habit(${line} "${code}")
endfunction()

for_each_snippet(${PAGE} append_snippet)
# The lines are cut off one by one, as a list would split them at each semicolon.
file(READ ${PAGE} rest)
set(line 0)
while(rest MATCHES "^([^\n]*)\n(.*)$")
  set(row "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_2}")
  math(EXPR line "${line} + 1")
  if(row MATCHES "^\\|" AND NOT row MATCHES "^\\|( NumPy \\||---)")
    append_row("${row}" ${line})
  endif()
endwhile()
