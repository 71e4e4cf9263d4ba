// The options of an Input.
#include "tinyml/layers/input.hpp"

#include <algorithm>

namespace tinyml {

void InputOptions::describe(OptionVisitor& option) {
  Shape batch_shape = concatenate({batch_size}, shape);
  option("batch_shape", batch_shape);
  option("dtype", dtype);
  option.fixed("sparse", false);
  option.assumed("ragged", false);
  option.assumed("optional", false);
  if (batch_shape.empty()) throw ValueError("InputLayer: batch_shape needs a batch axis, got {}", batch_shape);
  batch_size = batch_shape[0];
  shape = batch_shape.slice(1);
}

layers::InputLayer::InputLayer(Options options) : Layer("input_layer", options.name), options_(std::move(options)) {
  const Shape sizes = spec().shape;
  const bool valid = std::all_of(sizes.begin(), sizes.end(), [](std::int64_t size) { return size >= open_dim; });
  require_option(valid, "each size", "open_dim or not negative", sizes);
  set_autocast(false);
}

Config layers::InputLayer::config() const { return write_options(options_).set("name", name()); }

Tensor Input(const InputOptions& options, SourceLocation location) {
  return detail::input_of(make<layers::InputLayer>(options, location));
}

}  // namespace tinyml
