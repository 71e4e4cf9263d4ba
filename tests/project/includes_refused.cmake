# Checks that check_includes.cmake refuses each kind of fault, in a small tree that passes without it.
# Usage: cmake -DWORK=<scratch folder> -P includes_refused.cmake
cmake_minimum_required(VERSION 3.25)

# Writes `code` to each of the files, and expects a message that matches `expected`, or with "" a pass.
function(expect expected code)
  file(REMOVE_RECURSE ${WORK})
  foreach(file platform/file.hpp runtime/blocks.hpp core/hooks.hpp backends/cpu/plan.hpp ops/op.hpp)
    file(WRITE ${WORK}/src/${file} "#pragma once\n")
  endforeach()
  foreach(file IN LISTS ARGN)
    file(WRITE ${WORK}/${file} "${code}\n")
  endforeach()
  execute_process(COMMAND ${CMAKE_COMMAND} -DROOT=${WORK} -P ${CMAKE_CURRENT_LIST_DIR}/check_includes.cmake
                  RESULT_VARIABLE failed ERROR_VARIABLE said)
  string(REGEX REPLACE "[ \n]+" " " said "${said}")
  if((expected STREQUAL "" AND failed) OR (NOT expected STREQUAL "" AND NOT (failed AND said MATCHES "${expected}")))
    message(SEND_ERROR "for '${code}' in ${ARGN}, expected '${expected}', got '${said}'")
  endif()
endfunction()

expect("" "#include <unistd.h>\n[[gnu::weak]] int f(__int128 x)" src/platform/a.cpp src/backends/cpu/kernels/a.cpp)
expect("" "#include <vector>\n#include <zlib.h>\nf('\"', \"__tensor__\", std::min(a, b)) // __builtin_trap" src/io/a.cpp)
expect("" "#include \"platform/file.hpp\"" src/cli/a.cpp src/support/a.cpp)

expect("the system's unistd.h" "#include <unistd.h>" src/io/a.cpp)
expect("the system's immintrin.h" "#include \"immintrin.h\"" src/ops/a.cpp)
expect("the third-party unistd.h" "#include <unistd.h>" include/tinyml/ops/a.hpp)
foreach(code "x = __builtin_isnan(y)" "unsigned __int128 x" "void f() __attribute__((cold))" "#ifdef __linux__"
             "void f [[gnu::weak]] ()" "{ asm volatile(\"\") }" "#pragma GCC unroll 4" "x = ::open(path)" "x = getpid()")
  expect("not standard C" "${code}" src/io/a.cpp)
endforeach()
expect("not standard C" "x = __builtin_LINE()" include/tinyml/core/a.hpp)

expect("above it" "#include \"runtime/blocks.hpp\"" src/platform/a.cpp)
expect("above it" "#include \"tinyml/core/tensor.hpp\"" src/platform/a.cpp)
expect("above it" "#include \"runtime/blocks.hpp\"" src/support/a.cpp)
expect("above it" "#include \"core/hooks.hpp\"" src/runtime/a.cpp)
expect("above it" "#include \"ops/op.hpp\"" src/core/a.cpp)
expect("only the public API" "#include \"ops/op.hpp\"" src/cli/a.cpp)
expect("the internal" "#include \"platform/file.hpp\"" include/tinyml/ops/a.hpp)
foreach(folder ops graph io)
  expect("no back end" "#include \"backends/cpu/plan.hpp\"" src/${folder}/a.cpp)
endforeach()
expect("link RE2" "#include <re2/re2.h>" src/io/a.cpp)

set(crowd)
foreach(number RANGE 1 25)
  list(APPEND crowd src/zoo/${number}.cpp)
endforeach()
expect("" "" ${crowd})
expect("src/zoo has 26 files" "" ${crowd} src/zoo/26.cpp)
