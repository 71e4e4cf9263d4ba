// Runs one function on each replica of a process.
#pragma once
#include <memory>

#include "distribute/replica_set.hpp"

namespace tinyml::detail {

/// Each replica has a graph of its own, in which the variables that it assigns are replaced by its copies of them.
/// Only running them is concurrent: they are traced one after another, on the caller's thread.
[[nodiscard]] std::shared_ptr<ReplicatedFunction> replicate_as_graphs(std::shared_ptr<ReplicaSet> replicas,
                                                                      GraphFunction::Body body,
                                                                      const FunctionOptions& options);

/// One replica for the process, on the caller's thread.
[[nodiscard]] std::shared_ptr<ReplicatedFunction> replicate_eagerly(std::shared_ptr<ReplicaSet> replicas,
                                                                    GraphFunction::Body body);

}  // namespace tinyml::detail
