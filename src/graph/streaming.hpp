// Makes a graph go on where its last run ended along axis 1, by keeping in variables what each op needs of the past.
#pragma once
#include <vector>

#include "graph/trace/tracing.hpp"

namespace tinyml::detail {

struct StreamInput {
  TensorSpec block;
  bool has_time = false;  ///< Axis 1 is time. Any other input is the same for the whole sequence.
  bool is_open = false;   ///< The function is declared to take any number of steps there.
};

/// The graph of `function` for one block, with state. Throws ValueError, naming the node, unless runs on one block
/// after another give what the whole sequence gives.
[[nodiscard]] Graph trace_stream(FunctionRef<Tensors(TensorSpan)> function, const std::vector<StreamInput>& inputs);

}  // namespace tinyml::detail
