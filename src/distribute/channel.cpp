#include "distribute/channel.hpp"

#include <algorithm>

#include "tinyml/train/strategy.hpp"

namespace tinyml::detail {
namespace {

template <typename Call>
void with_distributed_errors(const Call& call) {
  try {
    call();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw DistributedError("{}", error.what());
  }
}

}  // namespace

int Channel::start_sum(std::span<const TensorView> values, bool as_zeros, bool overlapped) {
  const auto ticket = std::ranges::find(slots_, false, &Slot::busy) - slots_.begin();
  Slot& slot = ticket == std::ssize(slots_) ? slots_.emplace_back() : slots_[static_cast<std::size_t>(ticket)];
  distribute::Transfer& transfer = *slot.transfer;
  transfer.dtype = values.front().dtype();
  transfer.overlapped = overlapped;
  transfer.ring = ring_;
  transfer.bytes = 0;
  for (const TensorView& value : values) transfer.bytes += static_cast<std::size_t>(value.spec.bytes());
  if (transfer.buffer.size() < transfer.bytes) transfer.buffer.resize(transfer.bytes);

  std::byte* next = transfer.buffer.data();
  for (const TensorView& value : values) {
    const std::int64_t bytes = value.spec.bytes();
    next = as_zeros ? std::fill_n(next, bytes, std::byte{}) : std::copy_n(value.data<std::byte>(), bytes, next);
  }
  slot.busy = true;
  with_distributed_errors([&] { communicator_->start(slot.transfer); });
  return static_cast<int>(ticket);
}

void Channel::finish_sum(int ticket, std::span<const OutputView> sums) {
  Slot& slot = slots_.at(static_cast<std::size_t>(ticket));
  with_distributed_errors([&] { communicator_->wait(*slot.transfer); });
  const std::byte* next = slot.transfer->buffer.data();
  for (const OutputView& sum : sums) {
    std::copy_n(next, sum.spec.bytes(), sum.data<std::byte>());
    next += sum.spec.bytes();
  }
  slot.busy = false;
}

void Channel::abandon() {
  std::erase_if(slots_, [](const Slot& slot) { return slot.busy; });
}

void Channel::run(const std::shared_ptr<distribute::Transfer>& transfer) const {
  with_distributed_errors([&] {
    communicator_->start(transfer);
    communicator_->wait(*transfer);
  });
}

}  // namespace tinyml::detail
