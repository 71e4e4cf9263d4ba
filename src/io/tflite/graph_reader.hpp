// Turns a subgraph of a .tflite file, and those that it calls, into a graph of named ops.
#pragma once
#include "io/op_graph/imported_model.hpp"
#include "io/tflite/decode.hpp"

namespace tinyml::detail::tflite {

/// The inputs and outputs are in the subgraph's order, under the signature's names as far as it has any. The subgraph
/// must have passed `require_supported`. Throws FileError if its parts do not fit together.
[[nodiscard]] op_graph::ImportedGraph read_graph(const StoredModel& model, const StoredSignature& signature);

}  // namespace tinyml::detail::tflite
