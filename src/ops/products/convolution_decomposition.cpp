// Depthwise and transposed convolutions as plain ones.
#include <algorithm>
#include <vector>

#include "ops/axis_rules.hpp"

#include "ops/products/convolution_op.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail {

Tensors Convolution::decompose(TensorSpan inputs) const {
  Tensor x = inputs[0];
  const Tensor& filter = inputs[1];
  if (!pad_before.empty()) return {};
  if (result == Result::output && depthwise)
    return {conv(x, swapaxes(filter, -1, -2), {Sizes(strides), padding, Sizes(dilation), filter.dim(-2)})};
  if (result != Result::input_gradient || depthwise || groups != 1) return {};

  // The filter is turned round, and the input gets zeros between its entries and around them.
  const ConvShape sizes = geometry(x.shape(), filter.shape());
  const int spatial = strides.rank();
  for (int axis = 1; axis <= spatial; ++axis) {
    const ConvAxis& along = sizes.axes.at(sizes.axes.size() - 1 - static_cast<std::size_t>(spatial - axis));
    std::vector<PadWidth> gaps(static_cast<std::size_t>(x.rank()) + 1);
    gaps[static_cast<std::size_t>(axis) + 1].after = along.stride - 1;
    if (along.stride > 1) x = flatten(pad(expand_dims(x, axis + 1), gaps), axis, axis + 1);
    const std::int64_t before = (along.window - 1) * along.dilation - along.pad_before;
    const std::int64_t after = along.input + along.pad_before - x.dim(axis);
    std::vector<PadWidth> ends(static_cast<std::size_t>(x.rank()));
    ends[static_cast<std::size_t>(axis)] = {std::max<std::int64_t>(before, 0), std::max<std::int64_t>(after, 0)};
    x = pad(x, ends);
    if (before < 0) x = slice(x, axis, {.start = -before});
    if (after < 0) x = slice(x, axis, {.stop = after});
  }
  return {conv(x, swapaxes(flip(filter, axis_range(0, spatial)), -1, -2), {.dilation_rate = Sizes(dilation)})};
}

}  // namespace tinyml::detail
