// How a streaming Runner cuts a sequence into blocks, and what attention keeps of them.
#pragma once
#include <cstdint>
#include <optional>

namespace tinyml {

struct StreamOptions {
  /// The axis of the inputs that is time. A negative one counts from the end of each input.
  int axis = 1;
  /// How many steps causal attention with no window can take. A run that would pass them is a `rejected_value`.
  std::int64_t attention_capacity = 4096;
  /// Gives that attention a window of so many steps, the query's own included. The stream then never fills up, and
  /// equals the model with that `sliding_window`.
  std::optional<std::int64_t> attention_window{};

  [[nodiscard]] bool operator==(const StreamOptions& other) const = default;
};

}  // namespace tinyml
