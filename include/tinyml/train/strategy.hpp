// Strategy: how `fit`, `evaluate` and `predict` spread each batch over replicas of a model. For a training loop of
// one's own, see `distribute.hpp`.
#pragma once
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tinyml/core/variable.hpp"

namespace tinyml {

namespace detail {
class ReplicaGroup;
struct StrategyAccess;
}  // namespace detail

namespace distribute {
class Communicator;
}

/// Another rank failed or left, the ranks disagree, or they cannot reach each other.
struct DistributedError : detail::FormattedError<DistributedError> {
  static constexpr std::string_view kind = "DistributedError";
  using FormattedError::FormattedError;
};

struct StrategyOptions {
  /// "off", "one_device", "mirrored" for replicas in this process, or "multi_worker_mirrored" for one replica in each
  /// MPI rank, which needs `tinyml::mpi`. It is not case-sensitive.
  std::string name = "off";
  int num_devices = 0;  ///< The replicas of "mirrored", where 0 means 1. The other strategies take no more than 1.
  /// For "multi_worker_mirrored". If it is empty, MPI chooses how to sum. "ring" passes the parts of each sum from rank
  /// to rank in a fixed order, so the bits do not depend on the MPI library.
  std::string all_reduce_alg{};
  /// How many buffers the gradients are packed into. By default 1, and across ranks one for each MiB or larger weight.
  std::optional<int> num_packs{};
  /// Whether all ranks get the same batches and take their own rows of each. If false, each rank brings other samples,
  /// their batches together are the global one, and a rank's data may run out before the others'.
  bool shard_data = true;
};

/// A shared handle: `model.compile({..., .strategy = {"mirrored", 4}})`.
///
/// With several ranks, all must make the same calls in the same order. An exception inside one of them also ends it on
/// the other ranks, with a DistributedError that names the cause, and the ranks cannot work together again.
class Strategy {
 public:
  /// "off".
  Strategy() = default;
  /// These throw ValueError for an unknown name or an option that does not fit it, and StateError if it needs MPI and
  /// the program is not linked with `tinyml::mpi`. They initialize MPI unless the host has.
  template <std::convertible_to<std::string_view> Name>
  Strategy(const Name& name, int num_devices = 0)
      : Strategy(StrategyOptions{.name = std::string(name), .num_devices = num_devices}) {}
  /// "multi_worker_mirrored" runs over `ranks` if they are given, and otherwise over all of MPI's.
  explicit Strategy(const StrategyOptions& options, std::shared_ptr<distribute::Communicator> ranks = nullptr);

  /// In lower case.
  [[nodiscard]] std::string_view name() const;
  /// In all processes together.
  [[nodiscard]] int num_replicas() const;
  /// This process's number, from 0, and how many there are.
  [[nodiscard]] int rank() const;
  [[nodiscard]] int num_ranks() const;
  /// Whether this is rank 0, which writes the files and prints the progress.
  [[nodiscard]] bool is_chief() const { return rank() == 0; }

  /// Gives the variables the values that they have on rank 0. Throws DistributedError if their shapes differ.
  void broadcast(const Variables& variables) const;
  /// Ends the calls that the other ranks are in, or will make, with a DistributedError that names this cause: for a
  /// failure outside the library, after which this rank cannot go on.
  void fail(std::string_view cause) const noexcept;

 private:
  friend struct detail::StrategyAccess;

  std::shared_ptr<detail::ReplicaGroup> group_;
};

}  // namespace tinyml
