// Holds an export to its model at sizes that did not stand in for the open ones.
//
// The two traces agree on whatever is the same for both stand-ins, such as the padding up to a multiple of 8, or the
// smaller of a length and 500. The file would then hold that number for every size.
#pragma once
#include "io/export/traced_graph.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail::exporting {

/// Traces the model and gives that to `write`. Then runs the model, and the one that `read_back` makes of what was
/// written, at small, odd and large sizes. Where a run would be long, or might not end, only the traces are compared.
///
/// If they differ, all is done again with odd stand-ins, which tell a length from twice its half. Throws ValueError,
/// naming a node and the sizes, if that does not help. Otherwise the last call of `write` is the one that counts.
void write_for_all_sizes(const Model& model, FunctionRef<void(TracedGraph&)> write, FunctionRef<Model()> read_back);

}  // namespace tinyml::detail::exporting
