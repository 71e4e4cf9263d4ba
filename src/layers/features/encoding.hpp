// The output modes that the categorical layers share.
#pragma once
#include "tinyml/layers/categorical.hpp"

namespace tinyml::detail {

/// `ids`, of any dtype, as `mode` has them, which is not `integer`. Those outside [0, width) are left out. Each counts
/// for its entry of `weights`, or else for 1.
[[nodiscard]] Tensor encode_ids(const Layer& layer, const Tensor& ids, layers::OutputMode mode, std::int64_t width,
                                const Tensor& weights = {});

/// The spec of that, for a layer's inputs. Throws ValueError unless there is one.
[[nodiscard]] TensorSpec encoded_spec(const Layer& layer, const TensorSpecs& inputs, layers::OutputMode mode,
                                      std::int64_t width, DType of_ids);

/// Throws StateError if the layer is built, and so may be part of a model, and its outputs would change in size.
void require_same_width(const Layer& layer, layers::OutputMode mode, std::int64_t old_width, std::int64_t new_width);

}  // namespace tinyml::detail
