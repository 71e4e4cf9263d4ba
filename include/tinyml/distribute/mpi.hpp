// The component `tinyml::mpi`, for a host that owns MPI. Any other only links it, and names "multi_worker_mirrored".
#pragma once
#include <mpi.h>

#include "tinyml/platform/compiler.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml::mpi {

/// "multi_worker_mirrored" over the ranks of `communicator`, whatever `options.name` is. All of them call it. It works
/// on a duplicate, so the host's own messages never meet ours. With MPI_THREAD_SERIALIZED or more, a thread advances
/// the sums during the backward pass. Throws StateError unless MPI is initialized, and ValueError for MPI_COMM_NULL.
///
/// After a DistributedError, transfers may be left open; end the job with MPI_Abort.
[[nodiscard]] TINYML_EXPORT Strategy strategy(MPI_Comm communicator, StrategyOptions options = {});

}  // namespace tinyml::mpi
