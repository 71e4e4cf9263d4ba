// Finds attention that a constant mask makes causal or gives a window, as exported files spell it.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace tinyml::detail {

/// The keys that a mask shows each query, in the terms of the attention op.
struct Band {
  bool causal = false;
  std::optional<std::int64_t> window{};
  std::int64_t steps = 0;  ///< Of the mask. It may hide that there is a longer window.

  [[nodiscard]] bool exists() const { return causal || window; }
};

/// One for each attention with a constant mask over as many keys as queries. Where that is no band, it does not
/// `exist`.
using Bands = std::vector<Band>;

[[nodiscard]] Bands find_bands(const Graph& graph);
/// Puts an attention op that knows its band in the place of each such attention whose mask is that band. `bands` may
/// come from a longer trace of the same function.
void state_bands(Graph& graph, const Bands& bands);

}  // namespace tinyml::detail
