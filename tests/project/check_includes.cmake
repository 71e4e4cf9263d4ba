# Checks that includes point down, that public headers keep the library's dependencies to themselves, that only
# `platform` and the kernels depend on the system or the compiler, and that no folder is crowded.
# Usage: cmake -DROOT=<repository> -P check_includes.cmake
cmake_minimum_required(VERSION 3.25)

# From the bottom up. A folder may include its own row and those below.
set(rows "platform" "support" "runtime" "core,recording" "ops,autograd,linalg" "graph" "backends" "profiler"
         "layers" "model,train,data" "io,distribute" "bench,zoo,c" "cli,suites")
set(height 0)
foreach(row IN LISTS rows)
  string(REPLACE "," ";" folders ${row})
  foreach(folder IN LISTS folders)
    set(height_${folder} ${height})
  endforeach()
  math(EXPR height "${height} + 1")
endforeach()
# A header such as tinyml/ops.hpp is in the row of its folder. These have none.
set(height_xtensor ${height_ops})
set(height_testing ${height_profiler})
set(height_c_api ${height_c})
set(height_tinyml ${height_model})

# What may be included against the rules, as "file includes header". The public headers of `core` also declare what
# `support` and `runtime` define.
set(exceptions
    "^src/(support|runtime)/.* includes tinyml/core/"
    "^src/platform/.* includes tinyml/core/(error|function_ref)\\.hpp$"
    "^src/platform/(atomic_file|blas_threads)\\.cpp includes tinyml/core/(atomic_file|host)\\.hpp$"  # Which declare them.
    "^src/runtime/allocator\\.cpp includes recording/recording\\.hpp$"  # A profile sees each allocation.
    "^src/(cli|suites)/.* includes (platform/|support/ascii\\.hpp$)")
list(JOIN exceptions "|" exceptions)

# Portable libraries. Any other header that is not the standard's or ours is the system's.
set(libraries "^((fmt|hwy|xtensor|xtensor-blas|nlohmann|protozero|flatbuffers|re2|CLI|editline|catch2|libexif)/.*|(zlib|zip|hdf5|mpi|utf8|xxhash|png|jpeglib|jerror|sndfile)\\.h)$")
set(may_use_system "^(src/platform|include/tinyml/platform|src/backends/cpu/kernels)/")
# Reserved names, attributes, assembly and pragmas; and functions of POSIX that the standard's headers let through.
string(JOIN "|" unportable "__[A-Za-z0-9_]+" "(gnu|clang)::[a-z_]+" "asm[ (]" "_Pragma" "pragma +[A-Za-z]+"
       "(posix|pthread)_[a-z_]+" "(pid|ssize|off)_t[^a-z_]"
       "(::[a-z_]+|getpid|kill|fileno|[a-z]+time_r|clock_gettime|mk[a-z]+temp|[a-z]+locale)\\(")
set(standard "__has_include|__VA_(ARGS|OPT)__|__FILE__|__LINE__|__func__|pragma once")
set(most_files 25)

# "include/tinyml/ops/math.hpp", "tinyml/ops.hpp" and "ops/reference.hpp" all give "ops".
function(folder_of path result)
  string(REGEX REPLACE "^(include/tinyml|src|tinyml)/" "" path ${path})
  string(REGEX MATCH "^[^/.]+" folder ${path})
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

function(check_include file included)
  folder_of(${file} from)
  folder_of(${included} to)
  cmake_path(GET file PARENT_PATH beside)
  if(included MATCHES "(^|/)\\.\\./")
    message(SEND_ERROR "${file} includes ${included} by a relative path")
  elseif("${file} includes ${included}" MATCHES "${exceptions}")
    return()
  elseif(from MATCHES "^(ops|graph|io)$" AND to STREQUAL "backends")
    message(SEND_ERROR "${file} includes ${included}, but must know no back end")
  elseif(included MATCHES "^re2/|/name_pattern\\.hpp$" AND NOT file MATCHES "^src/(profiler|bench)/")
    message(SEND_ERROR "${file} includes ${included}, but only the profiler and the benchmarks link RE2")
  elseif(included MATCHES "^tinyml/" OR EXISTS ${ROOT}/src/${included})
    if(height_${to} GREATER height_${from})
      message(SEND_ERROR "${file} includes ${included}, which is above it")
    elseif(file MATCHES "^include/" AND NOT included MATCHES "^tinyml/")
      message(SEND_ERROR "the public header ${file} includes the internal ${included}")
    elseif(from MATCHES "^(cli|suites)$" AND (NOT included MATCHES "^(tinyml|cli|suites)/" OR included MATCHES "/detail/"))
      message(SEND_ERROR "${file} includes ${included}, but the program may use only the public API")
    endif()
  elseif(file MATCHES "^include/" AND NOT included MATCHES "^([a-z_]+|fmt/.*)$")
    if(NOT (from STREQUAL "xtensor" AND included MATCHES "^xtensor/") AND
       NOT (file MATCHES "/distribute/mpi.hpp$" AND included STREQUAL "mpi.h") AND
       NOT (from STREQUAL "testing" AND included MATCHES "^catch2/"))
      message(SEND_ERROR "the public header ${file} includes the third-party ${included}")
    endif()
  elseif(NOT (included MATCHES "^[a-z_]+$" OR included MATCHES "${libraries}" OR file MATCHES "${may_use_system}" OR
              EXISTS ${ROOT}/${beside}/${included}))
    message(SEND_ERROR "${file} includes the system's ${included}; put that code in src/platform")
  endif()
endfunction()

function(check_portable file)
  file(READ ${ROOT}/${file} code)
  string(REGEX REPLACE "'\\\\?\"'|\"([^\"\\\\\n]|\\\\.)*\"|//[^\n]*|${standard}" " " code "${code}")
  if(code MATCHES "[^A-Za-z0-9_>:](${unportable})")
    message(SEND_ERROR "${file} uses '${CMAKE_MATCH_1}', which is not standard C++; put that code in src/platform")
  endif()
endfunction()

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/include/*.hpp ${ROOT}/src/*.hpp ${ROOT}/src/*.cpp)
if(NOT files)
  message(FATAL_ERROR "no sources under '${ROOT}'")
endif()
foreach(file IN LISTS files)
  folder_of(${file} folder)
  if(NOT DEFINED height_${folder})
    message(SEND_ERROR "${file} is in no row; add its folder to ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include *[<\"]")
  foreach(line IN LISTS lines)
    if(line MATCHES "include *[<\"]([^>\"]+)")
      check_include(${file} ${CMAKE_MATCH_1})
    endif()
  endforeach()
  if(NOT file MATCHES "${may_use_system}")
    check_portable(${file})
  endif()
endforeach()

file(GLOB_RECURSE folders RELATIVE ${ROOT} ${ROOT}/src/*)
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB members LIST_DIRECTORIES false ${ROOT}/${folder}/*)
  list(LENGTH members count)
  if(count GREATER most_files)
    message(SEND_ERROR "${folder} has ${count} files, and may have ${most_files}; split it by job")
  endif()
endforeach()
