#include "distribute/replica_set.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "distribute/collectives.hpp"
#include "support/fingerprint.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

using distribute::Transfer;

std::shared_ptr<Transfer> byte_transfer(Transfer::Kind kind, std::size_t bytes) {
  return std::make_shared<Transfer>(Transfer{.kind = kind, .buffer = std::vector<std::byte>(bytes), .bytes = bytes});
}

}  // namespace

ReplicaSet::ReplicaSet(StrategyOptions checked, int replicas)
    : ReplicaGroup(std::move(checked), 0, 1, replicas), threads_(replicas) {
  for (int local = 0; local < replicas; ++local) {
    channels_.push_back(std::make_shared<Channel>(threads_.communicator(local)));
  }
}

ReplicaSet::ReplicaSet(StrategyOptions checked, const std::shared_ptr<distribute::Communicator>& communicator)
    : ReplicaGroup(std::move(checked), communicator->rank(), communicator->size(), 1),
      threads_(1),
      channels_{std::make_shared<Channel>(communicator, options.all_reduce_alg == "ring")} {}

void ReplicaSet::share_out_threads() {
  const int each = std::max(num_threads() / local_replicas, 1);
  if (std::ssize(pools_) == local_replicas && pools_.front()->threads() == each) return;
  pools_.clear();
  for (int local = 0; local < local_replicas; ++local) pools_.push_back(std::make_unique<PrivatePool>(each));
}

void ReplicaSet::as_replica(int local, FunctionRef<void()> work) {
  if (local_replicas == 1) return work();
  share_out_threads();
  const PrivatePool::Use own_threads(*pools_[static_cast<std::size_t>(local)]);
  work();
}

void ReplicaSet::run(FunctionRef<void(int)> task) {
  if (local_replicas == 1) return task(0);
  share_out_threads();
  for (const std::shared_ptr<Channel>& each : channels_) each->abandon();
  threads_.run([&](int local) {
    const PrivatePool::Use own_threads(*pools_[static_cast<std::size_t>(local)]);
    task(local);
  });
}

Vote ReplicaSet::meet(std::string_view purpose, const Vote& own) {
  cancelled = false;
  const auto tag = static_cast<double>(hash_bytes(purpose.data(), purpose.size()) >> 32U);
  const Tensor totals = [&] {
    const ModesGuard only_recorded({.recording = modes().recording});
    const NameScope scope("meeting");
    return all_reduce_on(channel(0), tensor({tag, own.stop, own.cancel, own.rows, own.fingerprint, own.learning_rate}));
  }();
  const std::span<const double> all = totals.values<double>();
  if (all[0] != tag * ranks) {
    throw DistributedError("rank {} is at {}, and another rank is not; all must make the same calls", rank, purpose);
  }
  return {all[1], all[2], all[3], all[4], all[5]};
}

Tensor ReplicaSet::broadcast(const Tensor& value) {
  if (value.size() == 0) return value;
  const auto bytes = static_cast<std::size_t>(value.spec().bytes());
  const std::shared_ptr<Transfer> transfer = byte_transfer(Transfer::Kind::broadcast, bytes);
  if (rank == 0) std::memcpy(transfer->buffer.data(), value.contiguous().view().pointer, bytes);
  channel(0)->run(transfer);
  if (rank == 0) return value;
  return copy_from(transfer->buffer.data(), static_cast<std::size_t>(value.size()), value.spec());
}

std::vector<std::string> ReplicaSet::gather(std::string_view own) {
  const auto count = static_cast<std::size_t>(ranks);
  const auto gather_parts = [&](const void* part, std::size_t part_bytes, std::size_t room) {
    std::shared_ptr<Transfer> transfer = byte_transfer(Transfer::Kind::gather, room * count);
    if (part_bytes > 0) std::memcpy(&transfer->buffer[room * static_cast<std::size_t>(rank)], part, part_bytes);
    channel(0)->run(transfer);
    return transfer;
  };
  const std::uint64_t size = own.size();
  std::vector<std::uint64_t> sizes(count);
  std::memcpy(sizes.data(), gather_parts(&size, sizeof size, sizeof size)->buffer.data(), count * sizeof size);
  const std::size_t room = std::max<std::uint64_t>(std::ranges::max(sizes), 1);
  const std::shared_ptr<Transfer> all = gather_parts(own.data(), own.size(), room);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < count; ++i) {
    parts.emplace_back(reinterpret_cast<const char*>(&all->buffer[room * i]), sizes[i]);
  }
  return parts;
}

}  // namespace tinyml::detail
