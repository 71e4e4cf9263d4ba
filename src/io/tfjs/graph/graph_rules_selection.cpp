// TensorFlow's ops that select by value, and those of detectors.
#include "io/op_graph/selection.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

Values tf_where(const NodeCall& call) {
  const Tensor x = call.tensor();
  if (x.rank() == 0) return zeros({x.item<bool>() ? 1 : 0, 0}, DType::int32);
  return cast(stack(op_graph::true_coordinates(x), 1), DType::int32);
}

Values tf_unique(const NodeCall& call) {
  if (call.value().rank() != 1) throw ShapeError("expected a vector, got the shape {}", call.value().shape());
  const Unique found = unique(call.tensor(), {.sorted = false});
  return {Value(found.values), Value(cast(found.inverse, DType::int32))};
}

// Each version has one more input or output than the one before.
Values tf_non_max_suppression(const NodeCall& call) {
  if (call.value(1).rank() != 1 || call.value(0).shape() != Shape{call.value(1).dim(0), 4}) {
    throw ShapeError("expected boxes [n, 4] and scores [n], got {} and {}", call.value(0).shape(),
                     call.value(1).shape());
  }
  op_graph::Suppression options{.most_boxes = call.integer(2), .most_overlap = call.reals(3).at(0)};
  options.overlap_is_limit = call.flag("overlap_is_limit");  // Only TensorFlow Lite has it so.
  if (call.has(4)) options.score_to_exceed = call.reals(4).at(0);
  if (call.has(5)) options.soft_sigma = call.reals(5).at(0);
  if (options.most_boxes < 0 || options.soft_sigma < 0 || options.most_overlap < 0 || options.most_overlap > 1) {
    throw ValueError(
        "expected max_output_size and soft_nms_sigma of 0 or more, and an iou_threshold from 0 to 1, got {}, {} and {}",
        options.most_boxes, options.soft_sigma, options.most_overlap);
  }
  std::vector<std::int32_t> indices;
  std::vector<float> scores;
  for (const op_graph::KeptBox& kept : op_graph::suppress_boxes(call.reals(0), call.reals(1), options)) {
    indices.push_back(static_cast<std::int32_t>(kept.index));
    scores.push_back(static_cast<float>(kept.score));
  }
  const Tensor count = scalar(static_cast<std::int32_t>(indices.size()));
  if (call.flag("pad_to_max_output_size")) {
    LoadBudget::spend(options.most_boxes, sizeof(std::int32_t) + sizeof(float));
    indices.resize(static_cast<std::size_t>(options.most_boxes));
    scores.resize(indices.size());
  }
  if (call.node.type.ends_with("V5")) return as_values({tensor(indices), tensor(scores), count});
  return call.node.type.ends_with("V4") ? as_values({tensor(indices), count}) : Values(tensor(indices));
}

/// Where a crop samples one axis of the image: [boxes, count], in pixels. The boxes' corners are fractions of it.
Tensor crop_positions(const Tensor& boxes, int axis, std::int64_t count, std::int64_t size) {
  const Tensor first = slice(boxes, 1, {axis, axis + 1});
  const Tensor last = slice(boxes, 1, {axis + 2, axis + 3});
  if (count == 1) return (first + last) * 0.5 * (size - 1);
  return first * (size - 1) + cast(arange(count), DType::float32) * ((last - first) * (size - 1) / (count - 1));
}

Values tf_crop_and_resize(const NodeCall& call) {
  const Tensor images = cast(call.tensor(0), DType::float32);
  const Tensor boxes = call.tensor(1);
  const Integers size = call.integers(3);
  if (images.rank() != 4 || call.value(2).rank() != 1 || boxes.shape() != Shape{call.value(2).dim(0), 4}) {
    throw ShapeError(
        "expected images [batch, height, width, channels], boxes [n, 4] and their images' indices [n], got {}, {} and "
        "{}",
        images.shape(), boxes.shape(), call.value(2).shape());
  }
  if (size.size() != 2 || size[0] < 1 || size[1] < 1)
    throw ValueError("expected two positive sizes of a crop, got {}", to_shape(size));
  const std::int64_t height = images.dim(1);
  const std::int64_t width = images.dim(2);
  const Tensor y = expand_dims(crop_positions(boxes, 0, size[0], height), 2);
  const Tensor x = expand_dims(crop_positions(boxes, 1, size[1], width), 1);
  const Tensor inside = y >= 0 && y <= height - 1 && x >= 0 && x <= width - 1;
  const Tensor image = reshape(cast(call.tensor(2), DType::int64), {boxes.dim(0), 1, 1});
  const auto pixels = [&](const Tensor& row, const Tensor& column) {
    const auto whole = [&](const Tensor& at) { return cast(where(inside, at, 0), DType::int64); };
    return take(flatten(images, 0, 2), (image * height + whole(row)) * width + whole(column), 0);
  };
  const auto between = [](const Tensor& at, const auto& sample) {
    const Tensor before = sample(floor(at));
    return before + (sample(ceil(at)) - before) * expand_dims(at - floor(at), -1);
  };
  const auto in_row = [&](const Tensor& row) {
    return between(x, [&](const Tensor& column) { return pixels(row, column); });
  };
  const bool nearest = call.choice("method", {"bilinear", "nearest"}) == "nearest";
  const Tensor crops = nearest ? pixels(floor(y + 0.5), floor(x + 0.5)) : between(y, in_row);
  return where(expand_dims(inside, -1), crops, call.real("extrapolation_value", 0));
}

}  // namespace

OpRules selection_rules() {
  return {
      {"Where", tf_where, "", "v"},
      {"Unique", tf_unique, "", "v"},
      {"NonMaxSuppressionV2", tf_non_max_suppression, "", "vvvv"},
      {"NonMaxSuppressionV3", tf_non_max_suppression, "", "vvvvv"},
      {"NonMaxSuppressionV4", tf_non_max_suppression, "pad_to_max_output_size", "vvvvv"},
      {"NonMaxSuppressionV5", tf_non_max_suppression, "pad_to_max_output_size", "vvvvvv"},
      {"CropAndResize", tf_crop_and_resize, "method extrapolation_value", ".f.v"},
  };
}

}  // namespace tinyml::detail::tfjs
