// Holds an export to its model at sizes that did not stand in for the open ones.
//
// The two traces agree on whatever is the same for both stand-ins, such as the padding up to a multiple of 8, or the
// smaller of a length and 500. The file would then hold that number for every size.
#pragma once
#include "io/export/traced_graph.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail::exporting {

/// Runs the model, and the one that `read_back` makes of its file, at small, odd and large sizes. Throws ValueError,
/// naming a node and the sizes, if the file fails or differs at any that the model takes. Where a run would be long,
/// or might not end, only the traces are compared; sizes whose very trace would be large are left out.
void require_right_at_other_sizes(const Model& model, const TracedGraph& traced, FunctionRef<Model()> read_back);

}  // namespace tinyml::detail::exporting
