// The references of the normalization ops, in double. Each works on a matrix with a row for every set of values that
// is normalized together.
#include "ops/nn/normalization_ops.hpp"
#include "ops/reference.hpp"

namespace tinyml::detail {
namespace {

using NormMatrix = xt::xtensor<double, 2>;

NormMatrix sums_along(const NormMatrix& values, std::size_t axis) {
  NormMatrix::shape_type shape = values.shape();
  shape.at(axis) = 1;
  NormMatrix sums(shape, 0.0);
  for (std::size_t row = 0; row < values.shape(0); ++row) {
    for (std::size_t column = 0; column < values.shape(1); ++column) {
      sums(axis == 0 ? 0 : row, axis == 1 ? 0 : column) += values(row, column);
    }
  }
  return sums;
}

NormMatrix means_of_rows(const NormMatrix& values) {
  return sums_along(values, 1) / static_cast<double>(values.shape(1));
}

NormMatrix inverse_deviation(const NormMatrix& variance, double epsilon) { return 1.0 / xt::sqrt(variance + epsilon); }

NormMatrix as_column(const TensorView& input) { return load<double>(input, input.size(), 1); }

// Shows [outer, channels, inner] as [channels, outer * inner].
class ChannelRows {
 public:
  ChannelRows(const Shape& shape, int axis)
      : shape_{shape[axis], shape.slice(0, axis).elements(), shape.slice(axis + 1).elements()},
        strides_{shape_[2], shape_[0] * shape_[2], 1} {}

  [[nodiscard]] NormMatrix read(const TensorView& input) const {
    return load<double>({{input.dtype(), shape_}, strides_, input.pointer}, shape_[0], shape_[1] * shape_[2]);
  }
  void write(const OutputView& output, const NormMatrix& values) const {
    copy_elements({{DType::float64, shape_}, contiguous_strides(shape_), values.data()}, output.dtype(), output.pointer,
                  strides_);
  }

 private:
  Shape shape_;
  Strides strides_;
};

NormMatrix last_axis_rows(const TensorView& input) {
  return load<double>(input, input.shape().slice(0, -1).elements(), input.shape().back());
}

}  // namespace

void BatchNormInference::reference(const KernelCall& call) const {
  const ChannelRows channels(call.input().shape(), axis);
  const NormMatrix centred = channels.read(call.input(0)) - as_column(call.input(3));
  const NormMatrix gain = as_column(call.input(1)) * inverse_deviation(as_column(call.input(4)), epsilon);
  channels.write(call.output(), centred * gain + as_column(call.input(2)));
}

void BatchNormTraining::reference(const KernelCall& call) const {
  const ChannelRows channels(call.input().shape(), axis);
  const NormMatrix x = channels.read(call.input(0));
  const NormMatrix mean = means_of_rows(x);
  const NormMatrix centred = x - mean;
  const NormMatrix variance = means_of_rows(centred * centred);
  const NormMatrix gain = as_column(call.input(1)) * inverse_deviation(variance, epsilon);
  channels.write(call.output(0), centred * gain + as_column(call.input(2)));
  store(call.output(1), mean);
  store(call.output(2), variance);
}

void BatchNormGrad::reference(const KernelCall& call) const {
  const ChannelRows channels(call.input().shape(), axis);
  const NormMatrix x = channels.read(call.input(0));
  const NormMatrix centred = x - means_of_rows(x);  // The mean among the inputs has been rounded.
  const NormMatrix inverse = inverse_deviation(as_column(call.input(3)), epsilon);
  const NormMatrix gain = as_column(call.input(1)) * inverse;
  const NormMatrix dy = channels.read(call.input(4));
  const double count = static_cast<double>(dy.shape(1));

  const NormMatrix dgamma = sums_along(dy * centred, 1) * inverse;
  const NormMatrix dbeta = sums_along(dy, 1);
  const NormMatrix dmean = as_column(call.input(5)) - gain * dbeta;
  const NormMatrix dvariance = as_column(call.input(6)) - 0.5 * gain * inverse * dgamma;
  channels.write(call.output(0), dy * gain + (dmean + 2.0 * centred * dvariance) / count);
  store(call.output(1), dgamma);
  store(call.output(2), dbeta);
}

void LayerNorm::reference(const KernelCall& call) const {
  NormMatrix x = last_axis_rows(call.input(0));
  if (subtract_mean) x = x - means_of_rows(x);
  const NormMatrix standard = x * inverse_deviation(means_of_rows(x * x), epsilon);
  store(call.output(), NormMatrix(standard * last_axis_rows(call.input(1)) + last_axis_rows(call.input(2))));
}

void LayerNormGrad::reference(const KernelCall& call) const {
  NormMatrix x = last_axis_rows(call.input(0));
  if (subtract_mean) x = x - means_of_rows(x);
  const NormMatrix inverse = inverse_deviation(means_of_rows(x * x), epsilon);
  const NormMatrix standard = x * inverse;
  const NormMatrix dy = last_axis_rows(call.input(2));
  const NormMatrix scaled = dy * last_axis_rows(call.input(1));

  NormMatrix residual = scaled - standard * means_of_rows(scaled * standard);
  if (subtract_mean) residual = residual - means_of_rows(scaled);
  store(call.output(0), NormMatrix(residual * inverse));
  store(call.output(1), sums_along(dy * standard, 0));
  store(call.output(2), sums_along(dy, 0));
}

}  // namespace tinyml::detail
