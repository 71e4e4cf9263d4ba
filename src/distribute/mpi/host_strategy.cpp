// A strategy over the host's own communicator.
#include "distribute/mpi/communicator.hpp"
#include "tinyml/distribute/mpi.hpp"

namespace tinyml {

Strategy mpi::strategy(MPI_Comm communicator, StrategyOptions options) {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (initialized == 0 || finalized != 0) throw StateError("mpi::strategy: call it between MPI_Init and MPI_Finalize");
  if (communicator == MPI_COMM_NULL) throw ValueError("mpi::strategy: the communicator is MPI_COMM_NULL");
  std::shared_ptr<distribute::Communicator> ranks;
  try {
    ranks = detail::mpi_communicator(communicator);
  } catch (const std::runtime_error& error) {
    throw DistributedError("mpi::strategy: {}", error.what());
  }
  options.name = "multi_worker_mirrored";
  return Strategy(options, std::move(ranks));
}

}  // namespace tinyml
