// The shapes of the merging layers. Where one input has an open size that must equal another's known one, the known
// one takes its place before the outputs are inferred.
#include "tinyml/layers/merging.hpp"

#include <algorithm>
#include <array>

#include "tinyml/core/creation.hpp"

namespace tinyml::layers {
namespace {

std::string_view merge_name(MergeKind kind) {
  constexpr std::array<std::string_view, 6> names{"add", "subtract", "multiply", "average", "maximum", "minimum"};
  return names.at(static_cast<std::size_t>(kind));
}

void share_known_size(std::int64_t& a, std::int64_t& b) {
  if (a == open_dim) a = b;
  if (b == open_dim) b = a;
}

/// The mask of `x`, if any, with all axes of `x` but the last.
Tensor full_mask_of(const Tensor& x) {
  const Tensor mask = mask_of(x);
  if (!mask.defined() || mask.rank() >= x.rank() || mask.shape() == x.shape().slice(0, -1)) return mask;
  return broadcast_to(detail::mask_of_rank(mask, x.rank() - 1), x.shape().slice(0, -1));
}

/// Either may be undefined, which masks nothing.
Tensor merged_mask(const Tensor& a, const Tensor& b, MaskRules rules) {
  if (a.defined() && b.defined()) return rules == MaskRules::keras3 ? a || b : a && b;
  if (rules == MaskRules::keras3) return {};
  return a.defined() ? a : b;
}

/// `x` where `mask` is true or undefined, and `other` elsewhere.
Tensor unless_masked(const Tensor& mask, const Tensor& x, const Operand& other) {
  return mask.defined() ? where(detail::mask_of_rank(mask, x.rank()), x, other) : x;
}

}  // namespace

MergeLayer::MergeLayer(const Options& options, MergeKind kind) : Configured(merge_name(kind), options), kind_(kind) {}

Tensors MergeLayer::align(TensorSpan inputs) const {
  if (inputs.empty() || (kind_ == MergeKind::subtract && inputs.size() != 2)) {
    throw ValueError("expected {} inputs, got {}", kind_ == MergeKind::subtract ? "2" : "1 or more", inputs.size());
  }
  int rank = 0;
  for (const Tensor& x : inputs) rank = std::max(rank, x.rank());
  Tensors aligned = inputs.to_vector();
  for (Tensor& x : aligned) {
    Tensor mask = full_mask_of(x);
    while (x.rank() > 0 && x.rank() < rank) {
      x = expand_dims(x, 1);
      if (mask.defined()) mask = expand_dims(mask, 1);
    }
    x = with_mask(x, mask);
  }
  return aligned;
}

Tensor MergeLayer::combine_masked(const Tensor& a, const Tensor& b, bool last) const {
  const Tensor a_mask = mask_of(a);
  const Tensor b_mask = mask_of(b);
  const Tensor mask = merged_mask(a_mask, b_mask, options_.mask_rules);
  const bool leaves_out = options_.mask_rules == MaskRules::keras3;
  Tensor y;
  if (leaves_out && kind_ == MergeKind::multiply) {
    y = unless_masked(a_mask, a, 1) * unless_masked(b_mask, b, 1);
    if (last) y = unless_masked(mask, y, 0);
  } else if (leaves_out && (kind_ == MergeKind::maximum || kind_ == MergeKind::minimum)) {
    const Tensor second = unless_masked(b_mask, b, a);
    y = combine(unless_masked(a_mask, a, second), second);
  } else {
    y = combine(a, b);
  }
  return with_mask(y, full_mask_of(with_mask(y, mask)));
}

TensorSpecs MergeLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) {
  TensorSpecs known = inputs;
  for (TensorSpec& spec : known) {
    for (const TensorSpec& other : inputs) {
      const auto adopt = [&](int own_axis, int other_axis) {
        if (spec.shape[own_axis] == open_dim && other.shape[other_axis] > 1)
          spec.shape[own_axis] = other.shape[other_axis];
      };
      const int common = std::min(spec.rank(), other.rank());
      if (common > 0) adopt(0, 0);
      for (int i = 1; i < common; ++i) adopt(spec.rank() - i, other.rank() - i);
    }
  }
  return Layer::infer_outputs(known, options);
}

ConcatenateLayer::ConcatenateLayer(const Options& options) : Configured("concatenate", options) {}

Tensor ConcatenateLayer::joined_mask(TensorSpan inputs) const {
  Tensors masks;
  for (const Tensor& x : inputs) masks.push_back(full_mask_of(x));
  if (std::none_of(masks.begin(), masks.end(), [](const Tensor& mask) { return mask.defined(); })) return {};
  const int axis = normalize_axis("axis", options_.axis, inputs.front().rank());
  if (axis == inputs.front().rank() - 1) {
    for (std::size_t i = 1; i < masks.size(); ++i) masks[0] = merged_mask(masks[0], masks[i], options_.mask_rules);
    return masks[0];
  }
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (!masks[i].defined()) masks[i] = ones(inputs[i].shape().slice(0, -1), DType::boolean);
  }
  return concatenate(masks, axis);
}

TensorSpecs ConcatenateLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) {
  TensorSpecs known = inputs;
  // The first input learns the sizes of all others, and then passes them on.
  for (int pass = 0; pass < 2; ++pass) {
    for (TensorSpec& other : known) {
      Shape& first = known.front().shape;
      const int joined = normalize_axis("axis", options_.axis, other.rank());
      for (int axis = 0; axis < first.rank() && first.rank() == other.rank(); ++axis) {
        if (axis != joined) share_known_size(first[axis], other.shape[axis]);
      }
    }
  }
  return Layer::infer_outputs(known, options);
}

DotLayer::DotLayer(const Options& options) : Configured("dot", options) {
  require_option(options.axes.rank() == 1 || options.axes.rank() == 2, "axes", "one axis or two",
                 OptionCodec<Axes>::write(options.axes));
}

void DotLayer::require_pair(std::size_t count) {
  if (count != 2) throw ValueError("expected 2 inputs, got {}", count);
}

Axes DotLayer::summed_axes(const Shape& first, const Shape& second) const {
  const int a = normalize_axis("axes", options_.axes.front(), first.rank());
  const int b = normalize_axis("axes", options_.axes.back(), second.rank());
  if (a == 0 || b == 0) {
    throw ShapeError("axes {} include the batch axis of inputs of shapes {} and {}", options_.axes, first, second);
  }
  if (first[a] != second[b] && first[a] != open_dim && second[b] != open_dim) {
    throw ShapeError("axes {} must have one size, got inputs of shapes {} and {}", options_.axes, first, second);
  }
  return {a, b};
}

std::string DotLayer::equation(int first_rank, int second_rank, const Axes& axes) {
  std::string output = "n";
  const auto term = [&](int rank, std::int64_t summed, char start) {
    std::string letters = "n";
    for (int axis = 1; axis < rank; ++axis) {
      letters += axis == summed ? 'z' : static_cast<char>(start + axis);
      if (axis != summed) output += letters.back();
    }
    return letters;
  };
  const std::string first = term(first_rank, axes[0], 'a');
  const std::string second = term(second_rank, axes[1], 'o');
  return fmt::format("{},{}->{}", first, second, output);
}

TensorSpecs DotLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) {
  require_pair(inputs.size());
  TensorSpecs known = inputs;
  Shape& first = known[0].shape;
  Shape& second = known[1].shape;
  const Axes axes = summed_axes(first, second);
  share_known_size(first[0], second[0]);
  share_known_size(first[static_cast<int>(axes[0])], second[static_cast<int>(axes[1])]);
  return Layer::infer_outputs(known, options);
}

}  // namespace tinyml::layers
