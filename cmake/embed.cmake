# tinyml_embed_file(<target> <name> <file>)
#
# Compiles a file, such as a model, into the target. Its sources get the header "<name>.hpp", which declares
#
#   std::span<const std::byte> <name>();
function(tinyml_embed_file target name file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "tinyml_embed_file: '${name}' cannot be the name of a function")
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded)
  string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" quoted_file "${file}")
  file(CONFIGURE OUTPUT ${folder}/${name}.hpp @ONLY CONTENT [=[
#pragma once
#include <cstddef>
#include <span>

[[nodiscard]] std::span<const std::byte> @name@();
]=])
  # The assembler copies the file, which is quick at any size.
  file(CONFIGURE OUTPUT ${folder}/${name}.cpp @ONLY CONTENT [=[
#include "@name@.hpp"

asm(R"tinyml(
.pushsection .rodata.embedded_@name@, "a"
.globl embedded_@name@_begin, embedded_@name@_end
.hidden embedded_@name@_begin, embedded_@name@_end
embedded_@name@_begin:
.incbin "@quoted_file@"
embedded_@name@_end:
.popsection
)tinyml");
extern "C" const std::byte embedded_@name@_begin[], embedded_@name@_end[];

std::span<const std::byte> @name@() { return {embedded_@name@_begin, embedded_@name@_end}; }
]=])
  target_sources(${target} PRIVATE ${folder}/${name}.cpp)
  target_include_directories(${target} PRIVATE ${folder})
  set_source_files_properties(${folder}/${name}.cpp TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS "${file}")
endfunction()
