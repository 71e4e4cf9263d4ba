# A program that only links tinyml::mpi and names the strategy. Started without mpirun, it is a job of one rank.
cmake_minimum_required(VERSION 3.25)
project(tinyml_with_mpi CXX)

find_package(tinyml REQUIRED COMPONENTS mpi)
enable_testing()

add_executable(one_rank one_rank.cpp)
target_link_libraries(one_rank PRIVATE tinyml::mpi)
add_test(NAME one_rank COMMAND one_rank)
set_tests_properties(one_rank PROPERTIES ENVIRONMENT
                     "OMPI_MCA_ess_singleton_isolated=1;OMPI_MCA_pml=ob1;OMPI_MCA_btl=self;HWLOC_COMPONENTS=-gl;ASAN_OPTIONS=detect_leaks=0")

get_target_property(links tinyml::tinyml INTERFACE_LINK_LIBRARIES)
if(links MATCHES "libmpi|MPI::")
  message(FATAL_ERROR "tinyml::tinyml links ${links}")
endif()
