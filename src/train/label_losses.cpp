// CTC and the generalized cross-entropy, whose targets are class numbers.
#include "tinyml/ops/indexing.hpp"
#include "tinyml/train/losses.hpp"

namespace tinyml::losses {

Tensor CTC::measure(const Tensor& y_true, const Tensor& y_pred) const {
  if (y_true.rank() != 2 || y_pred.rank() != 3) {
    throw ShapeError("{}: expected labels [batch, width] and logits [batch, steps, classes], got {} and {}", name(),
                     y_true.shape(), y_pred.shape());
  }
  const Tensor labels = sum(y_true != 0, -1);
  const Tensor& mask = detail::annotations_of(y_pred).mask;
  if (!mask.defined())
    return ctc_loss(y_true, y_pred, labels, full({y_pred.dim(0)}, static_cast<double>(y_pred.dim(1)), DType::int32));
  const Tensor kept_first = expand_dims(argsort(cast(!mask, DType::int32), 1), -1);
  return ctc_loss(y_true, take_along_axis(y_pred, kept_first, 1), labels, sum(mask, 1));
}

Tensor CategoricalGeneralizedCrossEntropy::measure(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor labels = cast(detail::align_labels(name(), y_true, y_pred), DType::int32);
  // A negative index would count from the end.
  const Tensor indices = where(labels < 0, labels - y_pred.dim(-1), labels);
  const Tensor p = squeeze(take_along_axis(y_pred, expand_dims(indices, -1)), -1);
  return (1 - power(p, options().q)) / options().q;
}

}  // namespace tinyml::losses
