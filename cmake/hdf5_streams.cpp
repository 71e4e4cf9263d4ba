// What the copy of HDF5 reads in place of `stdout` and `stderr`; see hdf5.cmake.
#include <cstdio>

extern "C" {
std::FILE* tinyml_hdf5_stdout = stdout;
std::FILE* tinyml_hdf5_stderr = stderr;
}
