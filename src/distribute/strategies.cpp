// Makes a Strategy from its options.
#include <algorithm>
#include <utility>

#include "distribute/replica_set.hpp"
#include "platform/modules.hpp"
#include "support/ascii.hpp"

namespace tinyml {
namespace {

constexpr std::string_view across_ranks = "multi_worker_mirrored";

StrategyOptions checked_options(const StrategyOptions& given) {
  StrategyOptions options = given;
  const std::string& name = options.name = detail::lower_cased(given.name);
  const std::string& algorithm = options.all_reduce_alg = detail::lower_cased(given.all_reduce_alg);
  if (name != "off" && name != "one_device" && name != "mirrored" && name != across_ranks) {
    throw ValueError("expected the strategy off, one_device, mirrored or {}, got '{}'", across_ranks, given.name);
  }
  if (options.num_devices < 0 || options.num_devices > detail::max_threads) {
    throw ValueError("the strategy {} needs num_devices from 0 to {}, got {}", name, detail::max_threads,
                     options.num_devices);
  }
  if (name != "mirrored" && options.num_devices > 1) {
    throw ValueError("the strategy {} takes one device{}, got {}", name, name == across_ranks ? " for each rank" : "",
                     options.num_devices);
  }
  if (algorithm == "nccl" || algorithm == "hierarchical_copy") {
    throw ValueError("the all_reduce_alg '{}' is not supported on a CPU; leave it empty", given.all_reduce_alg);
  }
  if (!algorithm.empty() && (algorithm != "ring" || name != across_ranks)) {
    throw ValueError("the strategy {} takes {}, got '{}'", name,
                     name == across_ranks ? "the all_reduce_alg ring or none" : "no all_reduce_alg",
                     given.all_reduce_alg);
  }
  if (options.num_packs.value_or(1) < 1) throw ValueError("num_packs must be positive, got {}", *options.num_packs);
  if (name != across_ranks) options.num_packs = options.num_packs.value_or(1);
  return options;
}

std::shared_ptr<distribute::Communicator> mpi_world() {
  try {
    if (std::shared_ptr<distribute::Communicator> world = detail::linked_mpi_world()) return world;
  } catch (const std::runtime_error& error) {
    throw DistributedError("{}", error.what());
  }
  throw StateError("the strategy {} needs MPI; link the program with tinyml::mpi", across_ranks);
}

}  // namespace

Strategy::Strategy(const StrategyOptions& options, std::shared_ptr<distribute::Communicator> ranks) {
  StrategyOptions checked = checked_options(options);
  if (checked.name == across_ranks) {
    if (ranks == nullptr) ranks = mpi_world();
    group_ = std::make_shared<detail::ReplicaSet>(std::move(checked), ranks);
  } else if (ranks == nullptr) {
    group_ = std::make_shared<detail::ReplicaSet>(std::move(checked), std::max(options.num_devices, 1));
  } else {
    throw ValueError("the strategy {} runs in one process, so it takes no communicator", checked.name);
  }
}

}  // namespace tinyml
