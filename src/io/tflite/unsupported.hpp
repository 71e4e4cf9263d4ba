// Finds all that a model needs and tinyml lacks, ahead of reading its graph.
#pragma once
#include "io/tflite/decode.hpp"

namespace tinyml::detail::tflite {

/// The subgraph that an op's option names. Throws FileError if there is none.
[[nodiscard]] std::size_t subgraph_of(const StoredModel& model, const StoredOperator& op, std::string_view option);

/// Throws one FileError that lists each op, option and form of tensor that is not supported, in the subgraph `main` and
/// in those that it calls.
void require_supported(const StoredModel& model, std::size_t main);

}  // namespace tinyml::detail::tflite
