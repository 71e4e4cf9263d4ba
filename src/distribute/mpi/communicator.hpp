// A Communicator on MPI. It uses nothing else of the library, so that it can be a module that a program loads, and so
// it throws std::runtime_error.
#pragma once
#include <mpi.h>

#include <memory>

#include "tinyml/distribute/communicator.hpp"
#include "tinyml/platform/compiler.hpp"

namespace tinyml::detail {

/// Over a duplicate of the host's communicator.
[[nodiscard]] std::shared_ptr<distribute::Communicator> mpi_communicator(MPI_Comm host);

}  // namespace tinyml::detail

/// The one communicator over all ranks. Unless the host has initialized MPI, this does, and finalizes it at exit.
extern "C" TINYML_EXPORT void tinyml_mpi_world_v1(std::shared_ptr<tinyml::distribute::Communicator>& world);
