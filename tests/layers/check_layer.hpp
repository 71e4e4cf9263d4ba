// The one check that every layer passes. Expected values are still the test's own job.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

#include "support/check_op.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/layers/registry.hpp"

namespace tinyml::testing {

struct LayerCheck {
  /// Of the inputs, as a model would declare them: each `open_dim` is 3 on the first axis and 9 elsewhere in the data.
  Shapes inputs{};
  /// The symbolic one. The real one must agree wherever this is not open.
  Shape output{};
  /// Shapes that the built layer must refuse, with an error that names it.
  Shapes refused{};
  /// The data are ids below this, if it is positive.
  std::int64_t vocabulary = 0;
};

[[nodiscard]] inline Tensors layer_data(const Shapes& shapes, std::int64_t vocabulary = 0) {
  Tensors data;
  for (Shape shape : shapes) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == open_dim) shape[axis] = axis == 0 ? 3 : 9;
    }
    const std::uint64_t seed = data.size() + 1;
    data.push_back(vocabulary > 0 ? integer_data(shape, seed, 0, vocabulary) : uniform_data(shape, seed));
  }
  return data;
}

/// Checks a layer that is not built yet: its symbolic and real shapes, its config's round trip, its clone, and that
/// compiled calls give what eager ones do, at inference and in training.
inline void check_layer(const LayerHandle& layer, const LayerCheck& check) {
  INFO(layer->class_name() << " " << to_string(layer->config()));
  Tensors symbols;
  for (const Shape& shape : check.inputs) {
    symbols.push_back(Input({.shape = shape.slice(1), .dtype = check.vocabulary > 0 ? DType::int32 : DType::float32}));
  }
  CHECK(to_string(layer(symbols).shape()) == to_string(check.output));

  Tensors weights = layer->get_weights();
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = uniform_data(weights[i].shape(), 10 + i, 0.2, 1);
  layer->set_weights(weights);
  const Tensors data = layer_data(check.inputs, check.vocabulary);
  const Tensor expected = layer(data);
  REQUIRE(expected.rank() == check.output.rank());
  for (int axis = 0; axis < expected.rank(); ++axis) {
    if (check.output[axis] != open_dim) CHECK(expected.dim(axis) == check.output[axis]);
  }

  const LayerHandle restored = layers::deserialize(layers::serialize(*layer));
  CHECK(to_string(restored->config()) == to_string(layer->config()));
  CHECK(restored(symbols).shape() == check.output);
  restored->set_weights(weights);
  CHECK_THAT(restored(data), AllClose(expected, 0));

  // A clone has the same weights and random state, and from here on its own.
  const LayerHandle twin = layer.clone();
  for (const bool training : {false, true, false}) {
    CAPTURE(training);
    const auto compiled = function([&](const Tensors& inputs) { return twin(inputs, {.training = training}); });
    CHECK_THAT(compiled(data), AllClose(layer(data, {.training = training})));
  }
  for (std::size_t i = 0; i < weights.size(); ++i) CHECK(twin->weights()[i].id() != layer->weights()[i].id());

  if (!check.refused.empty()) CHECK_ERROR(layer(layer_data(check.refused)), Error, layer->name());
}

}  // namespace tinyml::testing
