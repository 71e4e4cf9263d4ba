// The options and sizes of the layers that rearrange samples.
#include "tinyml/layers/reshaping.hpp"

#include <algorithm>

#include "core/sizes/open_sizes.hpp"

namespace tinyml::layers {

ReshapeLayer::ReshapeLayer(const Options& options) : Configured("reshape", options) {
  const Sizes& target = options.target_shape;
  const bool valid = std::count(target.begin(), target.end(), open_dim) <= 1 &&
                     std::all_of(target.begin(), target.end(), [](std::int64_t size) { return size >= open_dim; });
  require_option(valid, "target_shape", "sizes, of which at most one is -1", OptionCodec<Sizes>::write(target));
}

Shape ReshapeLayer::output_shape(const Shape& input) const {
  Shape target = options_.target_shape;
  const Shape sample = input.slice(1);
  if (sample.is_concrete()) {
    detail::pin_sizes(sample);
    std::int64_t* inferred = std::find(target.begin(), target.end(), open_dim);
    if (inferred != target.end()) {
      *inferred = 1;
      *inferred = sample.elements() / std::max<std::int64_t>(target.elements(), 1);
    }
    if (target.elements() != sample.elements()) {
      throw ShapeError("cannot give the {} elements of each sample of an input of shape {} the shape {}",
                       sample.elements(), input, OptionCodec<Sizes>::write(options_.target_shape));
    }
  }
  return concatenate(Shape{input.front()}, target);
}

TensorSpecs ReshapeLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  const TensorSpec& input = inputs.at(0);
  return {{is_floating(input.dtype) ? dtype() : input.dtype, output_shape(input.shape)}};
}

PermuteLayer::PermuteLayer(const Options& options) : Configured("permute", options) {
  bool valid = true;
  for (int axis = 1; axis <= options.dims.rank(); ++axis) valid = valid && options.dims.contains(axis);
  require_option(valid, "dims", "1, 2, ... in some order", OptionCodec<Axes>::write(options.dims));
}

RepeatVectorLayer::RepeatVectorLayer(const Options& options) : Configured("repeat_vector", options) {
  require_option(options.n > 0, "n", "positive", options.n);
}

IdentityLayer::IdentityLayer(const Options& options) : Configured("identity", options) { set_supports_masking(true); }

}  // namespace tinyml::layers
