// The ops that keep the row-major order of the elements and change only the shape.
#include <algorithm>

#include "ops/axis_rules.hpp"
#include "ops/recognize.hpp"
#include "ops/shape/rearrange.hpp"
#include "ops/shape/sized.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

/// The strides that show `input` with another shape, if there are any.
std::optional<Layout> reshaped_layout(const TensorView& input, const Shape& shape) {
  if (input.size() == 0 || input.is_contiguous()) return Layout{0, detail::contiguous_strides(shape)};
  // Each evenly strided run of input axes must be cut into whole output axes.
  const detail::StridedWalk<1> runs(input.shape(), {input.strides});
  Strides strides = Shape::filled(shape.rank(), 0);
  int run = runs.shape.rank() - 1;
  std::int64_t covered = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (covered == runs.shape[run] && run > 0) {
      --run;
      covered = 1;
    }
    strides[axis] = runs.strides[0][run] * covered;
    covered *= shape[axis];
    if (runs.shape[run] % covered != 0) return std::nullopt;
  }
  return Layout{0, strides};
}

/// `sizes` with its -1, if any, replaced so that it holds as many elements as `held`.
Shape infer_open_size(std::string_view who, const Shape& held, const Shape& sizes) {
  Shape result = sizes;
  int open = -1;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] >= 0) continue;
    if (sizes[axis] != open_dim || open >= 0) {
      throw ShapeError("{}: expected sizes of 0 or more and at most one -1, got {}", who, Axes(sizes));
    }
    open = axis;
    result[axis] = 1;
  }
  if (open >= 0) {
    if (result.elements() == 0) throw ShapeError("{}: cannot infer the -1 of {} beside a 0", who, Axes(sizes));
    result[open] = held.elements() / result.elements();
  }
  if (result.elements() != held.elements()) {
    throw ShapeError("{}: cannot arrange the {} elements of {} as {}", who, held.elements(), held, Axes(sizes));
  }
  return result;
}

/// Makes an op of a `Rule`, which has a name, attributes and `Shape output_shape(const Shape& input)`. One that only
/// adds or drops axes of size 1, which the shapes cannot tell from others, has `kept_axes` too.
template <typename Rule>
struct Reshaping : Rule {
  static constexpr OpTraits traits{.strided_inputs = true};

  TensorSpec infer(SpecSpan inputs) const { return {inputs[0].dtype, this->output_shape(inputs[0].shape)}; }
  Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) const { return {}; }
  std::optional<Layout> view(const TensorView& input) const {
    return reshaped_layout(input, this->output_shape(input.shape()));
  }
  void reference(const KernelCall& call) const {
    detail::copy_elements(call.input(), call.output().dtype(), call.output().pointer);
  }
  bool has_kernel(SpecSpan /*inputs*/) const { return true; }
  AxisRules axis_rules(SpecSpan inputs) const {
    if constexpr (requires { &Rule::kept_axes; }) {
      return detail::in_parts(this->kept_axes(inputs[0].rank()));
    } else {
      return {{.kind = AxisRule::Kind::regrouped, .runs_in_parts = true, .holds_size = true}};
    }
  }
  void run(const KernelCall& call) const { detail::copy_into(call.input(), call.output(), call.workers); }
  Tensors vjp(const Backward& backward) const { return {reshape(backward.gradient(), backward.input().shape())}; }
};

struct ReshapeRule {
  static constexpr std::string_view name = "Reshape";
  Shape shape;

  Config attributes() const { return Config::object({{"shape", shape}}); }
  Shape output_shape(const Shape& input) const { return infer_open_size("reshape", input, shape); }
  void for_each_size(const auto& visit) { std::ranges::for_each(shape, visit); }
};

struct FlattenRule {
  static constexpr std::string_view name = "Flatten";
  int first_axis;
  int last_axis;

  Config attributes() const { return Config::object({{"first_axis", first_axis}, {"last_axis", last_axis}}); }
  Shape output_shape(const Shape& input) const {
    const int rank = std::max(input.rank(), 1);  // A scalar counts as a vector of one.
    const int first = normalize_axis("flatten", first_axis, rank);
    const int last = normalize_axis("flatten", last_axis, rank);
    if (first > last) throw ShapeError("flatten: axis {} comes after axis {} in {}", first_axis, last_axis, input);
    Shape result = input.slice(0, first);
    result.push_back(input.slice(first, last + 1).elements());
    return concatenate(result, input.slice(last + 1));
  }
};

struct UnflattenRule {
  static constexpr std::string_view name = "Unflatten";
  int axis;
  Shape sizes;

  Config attributes() const { return Config::object({{"axis", axis}, {"sizes", sizes}}); }
  void for_each_size(const auto& visit) { std::ranges::for_each(sizes, visit); }
  Shape output_shape(const Shape& input) const {
    const int cut = normalize_axis("unflatten", axis, input.rank());
    const Shape parts = infer_open_size("unflatten", {input[cut]}, sizes);
    return concatenate(concatenate(input.slice(0, cut), parts), input.slice(cut + 1));
  }
};

struct ExpandDimsRule {
  static constexpr std::string_view name = "ExpandDims";
  Axes axes;

  Config attributes() const { return Config::object({{"axes", axes}}); }
  Shape output_shape(const Shape& input) const {
    const int rank = input.rank() + axes.rank();
    const Axes added = detail::normalize_axes("expand_dims", axes, rank);
    Shape result;
    for (int axis = 0, next = 0; axis < rank; ++axis) result.push_back(added.contains(axis) ? 1 : input[next++]);
    return result;
  }
  AxisRules kept_axes(int rank) const {
    AxisRules rules =
        detail::apart_axes(rank + axes.rank(), detail::normalize_axes("expand_dims", axes, rank + axes.rank()));
    for (int axis = 0; AxisRule & rule : rules) rule.input_axes = {axis++};
    return rules;
  }
};

struct SqueezeRule {
  static constexpr std::string_view name = "Squeeze";
  Axes axes;

  Config attributes() const { return Config::object({{"axes", axes}}); }
  Shape output_shape(const Shape& input) const {
    const Axes dropped = detail::normalize_axes("squeeze", axes, input.rank());
    Shape result;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (!dropped.contains(axis)) {
        result.push_back(input[axis]);
      } else if (input[axis] != 1) {
        throw ShapeError("squeeze: expected size 1 on axis {}, got {}", axis, input);
      }
    }
    return result;
  }
  AxisRules kept_axes(int rank) const {
    AxisRules rules = detail::apart_axes(rank, detail::normalize_axes("squeeze", axes, rank));
    for (int axis = 0; AxisRule & rule : rules) rule.output_axes = {axis++};
    return rules;
  }
};

}  // namespace

std::shared_ptr<const detail::Op> detail::reshape_op(const Shape& shape) {
  return OpAdapter(Reshaping<ReshapeRule>{{shape}}).clone();
}

Tensor detail::sized_reshape(const Tensor& x, const Shape& shape, const CallSite& site) {
  return apply_sized(Reshaping<ReshapeRule>{{shape}}, x, site);
}

Tensor detail::sized_unflatten(const Tensor& x, int axis, const Shape& sizes, const CallSite& site) {
  return apply_sized(Reshaping<UnflattenRule>{{axis, sizes}}, x, site);
}

Tensor reshape(const Tensor& x, const Shape& shape, const CallSite& site) {
  if (!x.defined() || x.has_value() || !detail::sizes_are_logged())
    return apply(Reshaping<ReshapeRule>{{shape}}, x, site);
  // In code that keeps sizes open, the leading sizes that stay as they are count as copies.
  detail::pin_sizes({std::ranges::mismatch(shape, x.shape()).in1, shape.end()});
  return detail::sized_reshape(x, shape, site);
}

Tensor flatten(const Tensor& x, int first_axis, int last_axis, const CallSite& site) {
  return apply(Reshaping<FlattenRule>{{first_axis, last_axis}}, x, site);
}

Tensor unflatten(const Tensor& x, int axis, const Shape& sizes, const CallSite& site) {
  return apply(Reshaping<UnflattenRule>{{axis, sizes}}, x, site);
}

Tensor expand_dims(const Tensor& x, const Axes& axes, const CallSite& site) {
  return apply(Reshaping<ExpandDimsRule>{{axes}}, x, site);
}

Tensor squeeze(const Tensor& x, const Axes& axes, const CallSite& site) {
  // The axes are chosen now, so that a model's open batch axis stays when it later has size 1.
  Axes chosen = axes;
  for (int axis = 0; axes.empty() && axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) chosen.push_back(axis);
  }
  return chosen.empty() ? x : apply(Reshaping<SqueezeRule>{{chosen}}, x, site);
}

}  // namespace tinyml
