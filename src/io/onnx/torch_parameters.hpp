// Undoes what PyTorch's exporters do to a module's parameters, so that training moves what PyTorch would.
//
// Both keep one copy of equal tensors, store buffers as they do parameters, and fold a parameter's transpose into a
// tensor of its own.
#pragma once
#include "io/onnx/wire.hpp"
#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::onnx {

/// Gives each parameter one initializer, and says of each initializer whether it is trained. `graph` is linked, has its
/// rules, and was decoded from `message`. What it computes stays the same.
void restore_torch_parameters(op_graph::OpGraph& graph, const Message& message);

/// The same as far as the metadata of the dynamo exporter tells. False, with nothing changed, if there is none.
bool follow_dynamo_metadata(op_graph::OpGraph& graph, const Message& message);

}  // namespace tinyml::detail::onnx
