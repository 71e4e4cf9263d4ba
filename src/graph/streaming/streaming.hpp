// Makes a graph go on where its last run ended along an axis, by keeping in variables what each op needs of the past.
#pragma once
#include <vector>

#include "graph/trace/tracing.hpp"
#include "tinyml/graph/stream_options.hpp"

namespace tinyml::detail {

struct Stream {
  Graph graph;  ///< For one block, with state.
  /// For each output, by how many of its steps it lags behind the whole sequence's.
  std::vector<std::int64_t> delays{};
};

/// `declared` has the specs that the function is declared to take, with open sizes; it may be empty. Throws ValueError,
/// naming the node, unless runs on one block after another give what the whole sequence gives.
[[nodiscard]] Stream trace_stream(FunctionRef<Tensors(TensorSpan)> function, const std::vector<TensorSpec>& blocks,
                                  const std::vector<TensorSpec>& declared, const StreamOptions& options);

}  // namespace tinyml::detail
