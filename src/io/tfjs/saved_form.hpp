// TensorFlow.js's configs are Keras 2's, so the same tools work on them.
#pragma once
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::tfjs {

using keras::is_among, keras::mutable_at, keras::text_of, keras::value_of;

/// Lets `change` edit each `[layer, call, output]` that the calls and the outputs of a graph's config read.
inline void redirect_references(Config& graph, FunctionRef<void(Config&)> change) {
  const auto redirect = [&](Config& references) {
    references = keras::rewritten(references, [&](Config& value) {
      if (!keras::is_reference_list(value)) return false;
      change(value);
      return true;
    });
  };
  for (Config& entry : mutable_at(graph, "layers").as_list()) redirect(mutable_at(entry, "inbound_nodes"));
  redirect(mutable_at(graph, "output_layers"));
}

}  // namespace tinyml::detail::tfjs
