// Follows the memory events of a recorded run: how much is live, and who holds it.
#pragma once
#include <algorithm>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tinyml/core/record.hpp"

namespace tinyml::detail {

/// What stands for a node's name beside a block that none took.
[[nodiscard]] constexpr std::string_view name_of(MemoryHolder holder) {
  switch (holder) {
    case MemoryHolder::shared_scratch: return "(shared scratch)";
    case MemoryHolder::packed_weights: return "(packed weights)";
    case MemoryHolder::input: return "(input)";
    case MemoryHolder::constant: return "(constants)";
    case MemoryHolder::host: break;
  }
  return "";
}

/// `Event` is a MemoryEvent, or has its members `bytes`, `block` and `existing`.
template <typename Event>
class LiveMemory {
 public:
  explicit LiveMemory(std::int64_t bytes_before) : bytes_(bytes_before), older_bytes_(bytes_before) {}

  /// The event must outlive this. For a release, returns the event that took the block, if that is known.
  const Event* apply(const Event& event) {
    if (!event.existing) bytes_ += event.bytes;
    if (event.block == 0) {  // It stands for memory whose blocks are not known.
      older_bytes_ += event.bytes;
      return nullptr;
    }
    if (event.bytes > 0) {
      blocks_[event.block] = &event;
      return nullptr;
    }
    const auto taken = blocks_.extract(event.block);
    if (!taken || taken.mapped()->existing) older_bytes_ += event.bytes;
    return taken ? taken.mapped() : nullptr;
  }

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  /// The events that took the live blocks, largest first. The rest of `bytes()` is older and has no known holder.
  [[nodiscard]] std::vector<const Event*> blocks() const {
    std::vector<const Event*> found;
    for (const auto& [block, event] : blocks_) found.push_back(event);
    std::sort(found.begin(), found.end(),
              [](const Event* a, const Event* b) { return a->bytes != b->bytes ? a->bytes > b->bytes : a < b; });
    // A graph does not say when it replaces a variable's memory, so no more is listed than can be left.
    std::int64_t left = older_bytes_;
    std::erase_if(found, [&](const Event* event) {
      if (!event->existing) return false;
      if (event->bytes > left) return true;
      left -= event->bytes;
      return false;
    });
    return found;
  }

 private:
  std::int64_t bytes_;
  std::int64_t older_bytes_;
  std::unordered_map<std::uint64_t, const Event*> blocks_;
};

}  // namespace tinyml::detail
