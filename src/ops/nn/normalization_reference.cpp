// The references of the normalization ops, in double. Each works on a matrix with a row for every set of values that
// is normalized together.
#include "ops/nn/normalization_ops.hpp"
#include "ops/reference_matrix.hpp"

namespace tinyml::detail {
namespace {

ReferenceMatrix means_of_rows(const ReferenceMatrix& values) {
  return sums_along(values, 1) / static_cast<double>(values.shape(1));
}

ReferenceMatrix inverse_deviation(const ReferenceMatrix& variance, double epsilon) {
  return 1.0 / xt::sqrt(variance + epsilon);
}

ReferenceMatrix as_column(const TensorView& input) { return load<double>(input, input.size(), 1); }

// Shows [outer, channels, inner] as [channels, outer * inner].
class ChannelRows {
 public:
  ChannelRows(const Shape& shape, int axis)
      : shape_{shape[axis], shape.slice(0, axis).elements(), shape.slice(axis + 1).elements()},
        strides_{shape_[2], shape_[0] * shape_[2], 1} {}

  [[nodiscard]] ReferenceMatrix read(const TensorView& input) const {
    return load<double>({{input.dtype(), shape_}, strides_, input.pointer}, shape_[0], shape_[1] * shape_[2]);
  }
  void write(const OutputView& output, const ReferenceMatrix& values) const {
    copy_elements({{DType::float64, shape_}, contiguous_strides(shape_), values.data()}, output.dtype(), output.pointer,
                  strides_);
  }

 private:
  Shape shape_;
  Strides strides_;
};

}  // namespace

void BatchNormInference::reference(const KernelCall& call) const {
  const ChannelRows channels(call.input().shape(), axis);
  const ReferenceMatrix centred = channels.read(call.input(0)) - as_column(call.input(3));
  const ReferenceMatrix gain = as_column(call.input(1)) * inverse_deviation(as_column(call.input(4)), epsilon);
  channels.write(call.output(), centred * gain + as_column(call.input(2)));
}

void BatchNormTraining::reference(const KernelCall& call) const {
  const ChannelRows channels(call.input().shape(), axis);
  const ReferenceMatrix x = channels.read(call.input(0));
  const ReferenceMatrix mean = means_of_rows(x);
  const ReferenceMatrix centred = x - mean;
  const ReferenceMatrix variance = means_of_rows(centred * centred);
  const ReferenceMatrix gain = as_column(call.input(1)) * inverse_deviation(variance, epsilon);
  channels.write(call.output(0), centred * gain + as_column(call.input(2)));
  store(call.output(1), mean);
  store(call.output(2), variance);
}

void BatchNormGrad::reference(const KernelCall& call) const {
  const ChannelRows channels(call.input().shape(), axis);
  const ReferenceMatrix x = channels.read(call.input(0));
  const ReferenceMatrix centred = x - means_of_rows(x);  // The mean among the inputs has been rounded.
  const ReferenceMatrix inverse = inverse_deviation(as_column(call.input(3)), epsilon);
  const ReferenceMatrix gain = as_column(call.input(1)) * inverse;
  const ReferenceMatrix dy = channels.read(call.input(4));
  const double count = static_cast<double>(dy.shape(1));

  const ReferenceMatrix dgamma = sums_along(dy * centred, 1) * inverse;
  const ReferenceMatrix dbeta = sums_along(dy, 1);
  const ReferenceMatrix dmean = as_column(call.input(5)) - gain * dbeta;
  const ReferenceMatrix dvariance = as_column(call.input(6)) - 0.5 * gain * inverse * dgamma;
  channels.write(call.output(0), dy * gain + (dmean + 2.0 * centred * dvariance) / count);
  store(call.output(1), dgamma);
  store(call.output(2), dbeta);
}

void LayerNorm::reference(const KernelCall& call) const {
  ReferenceMatrix x = load_rows(call.input(0));
  if (subtract_mean) x = x - means_of_rows(x);
  const ReferenceMatrix standard = x * inverse_deviation(means_of_rows(x * x), epsilon);
  store(call.output(), ReferenceMatrix(standard * load_rows(call.input(1)) + load_rows(call.input(2))));
}

void LayerNormGrad::reference(const KernelCall& call) const {
  ReferenceMatrix x = load_rows(call.input(0));
  if (subtract_mean) x = x - means_of_rows(x);
  const ReferenceMatrix inverse = inverse_deviation(means_of_rows(x * x), epsilon);
  const ReferenceMatrix standard = x * inverse;
  const ReferenceMatrix dy = load_rows(call.input(2));
  const ReferenceMatrix scaled = dy * load_rows(call.input(1));

  ReferenceMatrix residual = scaled - standard * means_of_rows(scaled * standard);
  if (subtract_mean) residual = residual - means_of_rows(scaled);
  store(call.output(0), ReferenceMatrix(residual * inverse));
  store(call.output(1), sums_along(dy * standard, 0));
  store(call.output(2), sums_along(dy, 0));
}

}  // namespace tinyml::detail
