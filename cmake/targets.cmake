# What the project's own targets have in common.

# A parent project that names no build type still gets a fast library.
set(tinyml_untyped "$<STREQUAL:$<CONFIG>,>")
set(tinyml_optimized "$<OR:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>,${tinyml_untyped}>")

# Warnings and sanitizers.
function(tinyml_configure target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                           $<$<BOOL:${TINYML_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # It holds libstdc++'s own deprecated calls in std::stable_sort against us, and warns of loops that it cannot unroll.
    target_compile_options(${target} PRIVATE -Wno-sign-conversion -Wno-deprecated-declarations -Wno-pass-failed)
  endif()
  if(TINYML_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  elseif(TINYML_SANITIZE_THREADS)
    target_compile_options(${target} PRIVATE -fsanitize=thread)
    target_link_options(${target} PUBLIC -fsanitize=thread)
  endif()
  if(TINYML_COVERAGE)
    # GCC may count a loop's turns in a plain counter, which another thread would then change.
    target_compile_options(${target} PRIVATE --coverage -fprofile-update=atomic)
    target_link_options(${target} PUBLIC --coverage)
  endif()
  if(TINYML_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_options(${target} PUBLIC -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# Sets `result` to the sources in the given folders and below.
function(tinyml_sources result)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# In a unity build, compiles up to `group_size` sources of one folder together. Folders never mix, so file-local
# names need only be unique in their own.
function(tinyml_group_by_folder target group_size)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE folder)
    cmake_path(GET folder PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    if(folder STREQUAL ".")
      continue()
    endif()
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(APPEND earlier_in_${folder} ${source})
    list(LENGTH earlier_in_${folder} count)
    math(EXPR part "(${count} - 1) / ${group_size}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
endfunction()

# Precompiles one of the headers in cmake/precompiled.
function(tinyml_precompile target name)
  target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled/${name}.hpp)
endfunction()

# Lets an installed program or library find tinyml's shared libraries, wherever the installed folder is moved.
function(tinyml_find_libraries_from target folder)
  file(RELATIVE_PATH libraries ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(BUILD_SHARED_LIBS)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")
  endif()
endfunction()
