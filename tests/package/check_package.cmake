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

set(root ${CMAKE_CURRENT_LIST_DIR}/../..)
include(${root}/tests/docs/read_snippets.cmake)
write_tutorial(${root} ${WORK}/sources/tutorial)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/ DESTINATION ${WORK}/sources)

set(projects contract)
if(WITH_IO)
  list(APPEND projects with_io c_host tutorial)
  # The tutorial of each release, unless it is today's.
  file(GLOB frozen_files RELATIVE ${root}/tests/compatibility ${root}/tests/compatibility/*/tutorial/*)
  foreach(file IN LISTS frozen_files)
    string(REGEX MATCH "^([^/]+)/(.+)$" file ${file})
    set(release ${CMAKE_MATCH_1})
    execute_process(COMMAND ${CMAKE_COMMAND} -E compare_files ${root}/tests/compatibility/${file}
                            ${WORK}/sources/${CMAKE_MATCH_2} RESULT_VARIABLE differs)
    if(differs AND NOT tutorial-${release} IN_LIST projects)
      file(COPY ${root}/tests/compatibility/${release}/tutorial/ DESTINATION ${WORK}/sources/tutorial-${release})
      list(APPEND projects tutorial-${release})
    endif()
  endforeach()
endif()
if(WITH_IO AND WITH_STATIC_HDF5)
  list(APPEND projects small_links)
endif()
if(WITH_MPI)
  list(APPEND projects with_mpi)
endif()
cmake_path(CONVERT "${moved};${PREFIXES}" TO_NATIVE_PATH_LIST search_path)
set(ENV{CMAKE_PREFIX_PATH} "${search_path}")
foreach(project IN LISTS projects)
  run(${CMAKE_COMMAND} -S ${WORK}/sources/${project} -B ${WORK}/${project} -G ${GENERATOR}
      -DCMAKE_CXX_COMPILER=${COMPILER} -DSIZE_LIMIT=${SIZE_LIMIT} --no-warn-unused-cli)
  run(${CMAKE_COMMAND} --build ${WORK}/${project} --config ${CONFIG})
  run(${CMAKE_CTEST_COMMAND} --test-dir ${WORK}/${project} -C ${CONFIG} --output-on-failure --no-tests=error)
endforeach()
