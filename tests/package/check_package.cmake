# Installs the build, moves the installed copy, and then builds and runs the user projects in this folder against it.
# tests/CMakeLists.txt passes the variables.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(moved "${WORK}/moved here")
file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --config ${CONFIG} --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${moved})

# The tutorial's project is taken from the page: each block that starts with a file's name is that file.
set(root ${CMAKE_CURRENT_LIST_DIR}/../..)
include(${root}/tests/docs/read_snippets.cmake)
function(write_tutorial_file language text line)
  if(text MATCHES "^(//|#) ([A-Za-z_]+\\.(cpp|txt))\n")
    file(WRITE ${WORK}/sources/tutorial/${CMAKE_MATCH_2} "${text}")
  endif()
endfunction()
for_each_snippet(${root}/docs/tutorial.md write_tutorial_file)
file(COPY ${root}/examples/data/stripes.keras ${root}/examples/data/pendulum.csv DESTINATION ${WORK}/sources/tutorial)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/ DESTINATION ${WORK}/sources)

set(projects contract)
if(WITH_IO)
  list(APPEND projects with_io c_host tutorial)
endif()
if(WITH_MPI)
  list(APPEND projects with_mpi)
endif()
cmake_path(CONVERT "${moved};${PREFIXES}" TO_NATIVE_PATH_LIST search_path)
set(ENV{CMAKE_PREFIX_PATH} "${search_path}")
foreach(project IN LISTS projects)
  run(${CMAKE_COMMAND} -S ${WORK}/sources/${project} -B ${WORK}/${project} -G ${GENERATOR}
      -DCMAKE_CXX_COMPILER=${COMPILER})
  run(${CMAKE_COMMAND} --build ${WORK}/${project} --config ${CONFIG})
  run(${CMAKE_CTEST_COMMAND} --test-dir ${WORK}/${project} -C ${CONFIG} --output-on-failure --no-tests=error)
endforeach()
