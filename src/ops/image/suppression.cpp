#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "core/strided.hpp"
#include "ops/image/suppression_op.hpp"

namespace tinyml::detail {

double box_overlap(const double* a, const double* b, bool centred) {
  double shared = 1;
  double area_a = 1;
  double area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto span = [&](const double* box) {
      return centred ? std::pair(box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2)
                     : std::pair(std::min(box[axis], box[axis + 2]), std::max(box[axis], box[axis + 2]));
    };
    shared *= std::max(0.0, std::min(span(a).second, span(b).second) - std::max(span(a).first, span(b).first));
    area_a *= span(a).second - span(a).first;
    area_b *= span(b).second - span(b).first;
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

Config SuppressionOp::attributes() const {
  return Config::object({{"most_boxes", most_boxes},
                         {"most_overlap", most_overlap},
                         {"score_to_exceed", score_to_exceed},
                         {"centred", centred}});
}

TensorSpec SuppressionOp::infer(SpecSpan inputs) const {
  const Shape& scores = inputs[1].shape;
  if (scores.rank() != 3 || inputs[0].shape != Shape{scores[0], scores[2], 4}) {
    throw ShapeError("expected boxes [batch, n, 4] and scores [batch, classes, n], got {} and {}", inputs[0].shape,
                     scores);
  }
  if (inputs[0].dtype != inputs[1].dtype)
    throw TypeError("expected boxes and scores of one dtype, got {} and {}", inputs[0].dtype, inputs[1].dtype);
  if (scores[2] > std::numeric_limits<std::int32_t>::max())
    throw ShapeError("{} boxes are too many for an int32 index", scores[2]);
  return {DType::int32, scores.with(2, std::clamp<std::int64_t>(most_boxes, 0, scores[2]))};
}

Cost SuppressionOp::cost(SpecSpan inputs, SpecSpan outputs) {
  constexpr double float_ops_per_pair = 12;
  const double pairs = static_cast<double>(outputs[0].size()) * static_cast<double>(inputs[1].shape[2]) / 2;
  return {static_cast<std::int64_t>(std::min(float_ops_per_pair * pairs, 0x1p62))};
}

void SuppressionOp::reference(const KernelCall& call) const {
  if (call.output().size() == 0) return;
  const auto elements_of = [](const TensorView& x) {
    std::vector<double> elements(static_cast<std::size_t>(x.size()));
    copy_elements(x, DType::float64, elements.data());
    return elements;
  };
  const std::vector<double> boxes = elements_of(call.input(0));
  std::vector<double> scores = elements_of(call.input(1));
  const Shape& shape = call.input(1).shape();
  const std::int64_t count = shape[2];
  const std::int64_t most = call.output().shape()[2];
  const auto rounded = [&](double x) { return call.input().dtype() == DType::float32 ? static_cast<float>(x) : x; };
  for (std::int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    const double* const box = boxes.data() + row / shape[1] * count * 4;
    double* const score = scores.data() + row * count;
    for (std::int64_t place = 0; place < most; ++place) {
      std::int64_t best = -1;
      for (std::int64_t i = 0; i < count; ++i) {
        if (score[i] > (best < 0 ? score_to_exceed : score[best])) best = i;
      }
      call.output().data<std::int32_t>()[row * most + place] = static_cast<std::int32_t>(best);
      for (std::int64_t i = 0; best >= 0 && i < count; ++i) {
        if (i == best || rounded(box_overlap(box + 4 * i, box + 4 * best, centred)) > rounded(most_overlap))
          score[i] = -std::numeric_limits<double>::infinity();
      }
    }
  }
}

}  // namespace tinyml::detail
