// Joining tensors along an axis, and cutting them apart.
#include <algorithm>
#include <numeric>

#include "ops/axis_rules.hpp"
#include "ops/recognize.hpp"
#include "ops/shape/rearrange.hpp"
#include "platform/checked_math.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

/// The positions of `count` entries of one axis, from `first` on.
detail::Positions part_positions(const detail::Positions& whole, int axis, std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> entries(static_cast<std::size_t>(count));
  std::iota(entries.begin(), entries.end(), first);
  return detail::pick_entries(whole, axis, entries);
}

struct ConcatOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "Concat";
  static constexpr OpTraits traits{.strided_inputs = true};
  int axis;

  Config attributes() const { return Config::object({{"axis", axis}}); }
  TensorSpec infer(SpecSpan inputs) const {
    const Shape& first = inputs[0].shape;
    std::int64_t total = 0;
    for (const TensorSpec& input : inputs) {
      if (input.rank() != first.rank() || input.shape.with(axis, 0) != first.with(axis, 0)) {
        throw ShapeError("concatenate: shapes must match except on axis {}, got {} and {}", axis, first, input.shape);
      }
      if (detail::sum_overflows(total, input.shape[axis], total)) {
        throw ShapeError("concatenate: the size of axis {} overflows", axis);
      }
    }
    return {inputs[0].dtype, first.with(axis, total)};
  }
  void reference(const KernelCall& call) const {
    const detail::Positions whole = detail::positions_of(call.output().shape());
    std::int64_t first = 0;
    for (const TensorView& input : call.inputs) {
      detail::place_positions(input, part_positions(whole, axis, first, input.shape()[axis]), call.output());
      first += input.shape()[axis];
    }
  }
  AxisRules axis_rules(SpecSpan inputs) const {
    return detail::in_parts(
        detail::apart_axes(inputs[0].rank(), inputs.size() == 1 ? Axes() : Axes{axis}, inputs.size()));
  }
  void run(const KernelCall& call) const {
    Layout part{0, detail::contiguous_strides(call.output().shape())};
    for (const TensorView& input : call.inputs) {
      detail::copy_into(input, call.output(), part, call.workers);
      part.offset += input.shape()[axis] * part.strides[axis];
    }
  }
  Tensors vjp(const Backward& backward) const {
    Tensors gradients;
    std::int64_t first = 0;
    for (std::size_t i = 0; i < backward.inputs.size(); ++i) {
      const std::int64_t stop = first + backward.input(i).dim(axis);
      gradients.push_back(backward.needs(i) ? slice(backward.gradient(), axis, {first, stop}) : Tensor());
      first = stop;
    }
    return gradients;
  }
};

/// One op rather than a slice for each part, so that the gradient is one concatenation and not a sum of padded parts.
struct SplitOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "Split";
  static constexpr OpTraits traits{.strided_inputs = true};
  int axis;
  std::int64_t sections;  ///< 0 to cut at `indices`.
  std::vector<std::int64_t> indices;

  Config attributes() const {
    return Config::object(
        {{"axis", axis}, {"sections", sections}, {"indices", std::vector<Config>(indices.begin(), indices.end())}});
  }
  SpecList infer(SpecSpan inputs) const {
    const auto& [dtype, shape] = inputs[0];
    const std::int64_t size = shape[axis];
    if (sections > 0) {
      if (size % sections != 0) {
        throw ShapeError("split: axis {} of {} does not divide into {} equal parts", axis, shape, sections);
      }
      return SpecList(static_cast<std::size_t>(sections), {dtype, shape.with(axis, size / sections)});
    }
    SpecList parts;
    std::int64_t first = 0;
    for (const std::int64_t index : indices) {
      const std::int64_t stop = std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
      if (stop < first) throw ValueError("split: indices must not decrease, got {} after {}", index, first);
      parts.push_back({dtype, shape.with(axis, stop - first)});
      first = stop;
    }
    parts.push_back({dtype, shape.with(axis, size - first)});
    return parts;
  }
  void reference(const KernelCall& call) const {
    const detail::Positions whole = detail::positions_of(call.input().shape());
    std::int64_t first = 0;
    for (const OutputView& output : call.outputs) {
      detail::fetch_positions(call.input(), part_positions(whole, axis, first, output.shape()[axis]), output);
      first += output.shape()[axis];
    }
  }
  AxisRules axis_rules(SpecSpan inputs) const {
    return detail::in_parts(detail::apart_axes(inputs[0].rank(), {axis}, 1, infer(inputs).size()));
  }
  void run(const KernelCall& call) const {
    Layout part{0, call.input().strides};
    for (const OutputView& output : call.outputs) {
      if (output.size() == 0) continue;
      detail::copy_into(detail::view_through(call.input(), output.shape(), part), output, call.workers);
      part.offset += output.shape()[axis] * part.strides[axis];
    }
  }
  Tensors vjp(const Backward& backward) const { return {concatenate(backward.gradients, axis)}; }
};

}  // namespace

std::optional<int> detail::concat_axis(const detail::Op& op) {
  const auto* concat = op.as<ConcatOp>();
  return concat == nullptr ? std::nullopt : std::optional(concat->axis);
}

Tensor concatenate(TensorSpan tensors, int axis, const CallSite& site) {
  if (tensors.empty()) throw ValueError("concatenate: expected at least one tensor, got none");
  DType dtype = DType::boolean;
  for (const Tensor& x : tensors) dtype = promote(dtype, x.dtype());
  detail::TensorList parts;
  for (const Tensor& x : tensors) parts.push_back(x.dtype() == dtype ? x : cast(x, dtype, site.unnamed()));
  return apply(ConcatOp{{}, normalize_axis("concatenate", axis, tensors[0].rank())}, parts, site);
}

Tensor stack(TensorSpan tensors, int axis, const CallSite& site) {
  if (tensors.empty()) throw ValueError("stack: expected at least one tensor, got none");
  const Shape& first = tensors[0].shape();
  const int added = normalize_axis("stack", axis, first.rank() + 1);
  detail::TensorList parts;
  for (const Tensor& x : tensors) {
    if (x.shape() != first && x.shape().is_concrete() && first.is_concrete()) {
      throw ShapeError("stack: shapes must match, got {} and {}", first, x.shape());
    }
    parts.push_back(expand_dims(x, added, site.unnamed()));
  }
  return concatenate(parts, added, site);
}

Tensors unstack(const Tensor& x, int axis, const CallSite& site) {
  const int cut = normalize_axis("unstack", axis, x.rank());
  if (x.dim(cut) == open_dim) throw ShapeError("unstack: the size of axis {} of {} must be known", axis, x.shape());
  if (x.dim(cut) == 0) return {};
  Tensors parts = split(x, x.dim(cut), cut, site);
  for (Tensor& part : parts) part = squeeze(part, cut, site.unnamed());
  return parts;
}

Tensors split(const Tensor& x, std::int64_t sections, int axis, const CallSite& site) {
  if (sections < 1) throw ValueError("split: expected at least 1 section, got {}", sections);
  return apply(SplitOp{{}, normalize_axis("split", axis, x.rank()), sections, {}}, x, site);
}

Tensors split(const Tensor& x, const std::vector<std::int64_t>& indices, int axis, const CallSite& site) {
  return apply(SplitOp{{}, normalize_axis("split", axis, x.rank()), 0, indices}, x, site);
}

}  // namespace tinyml
