// The output modes, and CategoryEncoding, which is nothing else.
#include "layers/features/encoding.hpp"

#include <array>

#include "ops/shape/sized.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace {

using layers::OutputMode;

/// An axis that the layer was built to leave open stays, so that the rank does not depend on its size.
bool one_hot_replaces_last_axis(const Layer& layer, const Shape& ids) {
  if (ids.rank() < 2 || ids.back() != 1) return false;
  const Shape& first = layer.build_shapes().front();
  return first.empty() || first.back() != open_dim;
}

/// ids and weights [rows, length] -> [rows, width], in the time and memory of those alone.
Tensor weigh_ids_by_row(const Tensor& ids, const Tensor& weights, std::int64_t width) {
  // Made from the ids and not from their shape, these hold for any number of rows.
  const Tensor zero_of_row = sum(ids * 0, -1, {.keepdims = true});
  const Tensor starts = cumsum(zero_of_row + scalar(width), 0, {.exclusive = true});
  const Tensor nothing = flatten(cast(zero_of_row, weights.dtype()) + zeros({width}, weights.dtype()));
  const Tensor inside = ids >= 0 && ids < scalar(width);
  const Tensor sums = scatter_add(nothing, starts + where(inside, ids, 0), where(inside, weights, 0));
  return unflatten(sums, 0, {-1, width});
}

}  // namespace

Tensor detail::encode_ids(const Layer& layer, const Tensor& ids, OutputMode mode, std::int64_t width,
                          const Tensor& weights) {
  const Tensor whole = cast(ids, DType::int64);
  pin_size(width);
  if (mode == OutputMode::one_hot) {
    const bool replaces = one_hot_replaces_last_axis(layer, ids.shape());
    return one_hot(replaces ? squeeze(whole, -1) : whole, width, {.dtype = layer.dtype()});
  }
  // As in Keras, a sample runs along axis 1 even where there are more.
  const auto as_rows = [](const Tensor& x) {
    return x.rank() < 2 ? expand_dims(flatten(x), 0) : flatten(moveaxis(x, 1, -1), 0, -2);
  };
  Tensor rows = weigh_ids_by_row(as_rows(whole), weights.defined() ? as_rows(weights) : ones({}, layer.dtype()), width);
  if (mode == OutputMode::multi_hot) rows = minimum(rows, 1);
  if (ids.rank() < 2) return squeeze(rows, 0);
  return ids.rank() == 2 ? rows : sized_unflatten(rows, 0, ids.shape().slice(1).with(0, ids.dim(0)));
}

TensorSpec detail::encoded_spec(const Layer& layer, const TensorSpecs& inputs, OutputMode mode, std::int64_t width,
                                DType of_ids) {
  if (inputs.size() != 1) throw ValueError("expected 1 input, got {}", inputs.size());
  const Shape& ids = inputs.front().shape;
  if (mode == OutputMode::integer) return {of_ids, ids};
  Shape leading;
  if (mode == OutputMode::one_hot) {
    leading = one_hot_replaces_last_axis(layer, ids) ? ids.slice(0, -1) : ids;
  } else if (ids.rank() > 1) {
    leading = ids.slice(1).with(0, ids[0]);
  }
  return {layer.dtype(), concatenate(leading, Shape{width})};
}

void detail::require_same_width(const Layer& layer, OutputMode mode, std::int64_t old_width, std::int64_t new_width) {
  if (!layer.built() || mode == OutputMode::integer || old_width == 0 || old_width == new_width) return;
  throw StateError("{}: it is built to give {} entries, and would now give {}; use a new layer", layer.name(),
                   old_width, new_width);
}

namespace layers {

OptionNames option_names(OutputMode /*mode*/) {
  static constexpr std::array<std::string_view, 5> names{"int", "one_hot", "multi_hot", "count", "tf_idf"};
  return names;
}

CategoryEncodingLayer::CategoryEncodingLayer(const Options& options) : Configured("category_encoding", options) {
  require_option(options.num_tokens > 0, "num_tokens", "positive", options.num_tokens);
  require_option(options.output_mode != OutputMode::integer && options.output_mode != OutputMode::tf_idf, "output_mode",
                 "one_hot, multi_hot or count", OptionCodec<OutputMode>::write(options.output_mode));
  set_autocast(false);
}

Tensor CategoryEncodingLayer::call(const Tensor& ids, const CallContext& context) const {
  const TensorSpan weights = context.tensors("count_weights");
  if (weights.empty()) return detail::encode_ids(*this, ids, options_.output_mode, options_.num_tokens);
  if (options_.output_mode != OutputMode::count) throw ValueError("count_weights needs the output_mode count");
  if (weights.size() != 1 || weights.front().shape() != ids.shape()) {
    throw ShapeError("expected one tensor of count_weights with the shape {} of the ids, got {}", ids.shape(),
                     weights.front().shape());
  }
  return detail::encode_ids(*this, ids, OutputMode::count, options_.num_tokens, cast(weights.front(), dtype()));
}

}  // namespace layers
}  // namespace tinyml
