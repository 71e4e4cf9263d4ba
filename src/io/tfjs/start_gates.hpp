// Before the first step that is not masked, a recurrent layer of TensorFlow.js gives its initial state, and ours zeros.
// So in a file its output is multiplied by a gate: a SimpleRNN under the same mask, which gives 0 until then and 1
// after.
#pragma once
#include <string>

#include "io/tfjs/artifacts.hpp"

namespace tinyml::detail::tfjs {

/// `model` is an entry as TensorFlow.js reads it, and `features` the last size of the layer's input. Adds the gate's
/// weights to `weights`. Returns false if the layer is of a kind that cannot have a gate.
[[nodiscard]] bool add_start_gate(Config& model, const std::string& layer, std::int64_t features,
                                  NamedTensors& weights);

/// The reverse, for all gates of a file.
void remove_start_gates(Config& model, std::vector<StoredWeight>& weights);

}  // namespace tinyml::detail::tfjs
