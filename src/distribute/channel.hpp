// One replica's end of a communicator, with the buffers that its transfers reuse.
#pragma once
#include <memory>
#include <span>
#include <vector>

#include "tinyml/core/tensor_view.hpp"
#include "tinyml/distribute/communicator.hpp"

namespace tinyml::detail {

/// All but `abandon` throw DistributedError if the communicator fails.
class Channel {
 public:
  explicit Channel(std::shared_ptr<distribute::Communicator> communicator, bool ring = false)
      : communicator_(std::move(communicator)), ring_(ring) {}

  [[nodiscard]] distribute::Communicator& communicator() const { return *communicator_; }

  /// Packs contiguous values of one dtype, or as many zeros, and starts to sum them. Returns a ticket for `finish_sum`.
  [[nodiscard]] int start_sum(std::span<const TensorView> values, bool as_zeros, bool overlapped);
  void finish_sum(int ticket, std::span<const OutputView> sums);
  /// Forgets the sums that a failed step has left unfinished.
  void abandon();

  /// Does a whole transfer of the caller's.
  void run(const std::shared_ptr<distribute::Transfer>& transfer) const;

 private:
  struct Slot {
    std::shared_ptr<distribute::Transfer> transfer = std::make_shared<distribute::Transfer>();
    bool busy = false;
  };

  std::shared_ptr<distribute::Communicator> communicator_;
  bool ring_;
  std::vector<Slot> slots_;
};

}  // namespace tinyml::detail
