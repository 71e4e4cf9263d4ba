// Elementwise ops and reductions.
#include <cmath>
#include <numbers>

#include "io/onnx/export/writer.hpp"
#include "io/onnx/half_floats.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// Writes an elementwise op in whichever form its inputs are in.
template <std::string (*Formula)(Writer&, const Names&)>
void write_elementwise(Writer& w) {
  const int rank = w.output().rank();
  const bool moved = w.prefers_channels_first(rank);
  Names x;
  x.reserve(w.node().inputs.size());
  for (std::size_t i = 0; i < w.node().inputs.size(); ++i)
    x.push_back(moved ? w.broadcast_channels_first(i, rank) : w.in(i));
  w.out(Formula(w, x), moved);
}

std::string like_input(Writer& w, double element) { return w.number(element, w.input().dtype); }
bool takes_booleans(const Writer& w) { return w.input(w.node().inputs.size() - 1).dtype == DType::boolean; }

std::string same_op(Writer& w, const Names& x) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"LogicalNot", "Not"}, {"LogicalAnd", "And"}, {"LogicalOr", "Or"}};
  const auto found = renamed.find(w.node().op->name());
  return w.add(found == renamed.end() ? w.node().op->name() : found->second, x);
}

std::string ordering(Writer& w, const Names& x) {
  std::string type(w.node().op->name());
  if (type.ends_with("Equal")) type.insert(type.size() - 5, "Or");
  return w.add(type, takes_booleans(w) ? Names{w.cast_to(x[0], DType::int32), w.cast_to(x[1], DType::int32)} : x);
}

std::string as_real(Writer& w, const std::string& x) {
  return is_floating(w.input().dtype) ? x : w.cast_to(x, DType::float32);
}

/// Ours saturates, and makes NaN 0. ONNX leaves both open, and runtimes wrap around.
std::string cast_formula(Writer& w, const Names& x) {
  const DType to = w.output().dtype;
  if (!is_floating(w.input().dtype) || !is_integer(to)) return w.cast_to(x[0], to);
  const Tensor limits = cast(tensor({-HUGE_VAL, HUGE_VAL}), to);
  const std::string real = w.add("Where", {w.add("IsNaN", x), like_input(w, 0), x[0]});
  const std::string whole = w.cast_to(w.add("Max", {real, like_input(w, limits[0].item<double>())}), to);
  // The largest integer may be no real number, so the choice is made after the cast.
  const std::string too_large = w.add("GreaterOrEqual", {real, like_input(w, limits[1].item<double>())});
  return w.add("Where", {too_large, w.constant(limits[1]), whole});
}
std::string half_rounding_formula(Writer& w, const Names& x) {
  return w.cast_to(w.add("Cast", x, Config::object({{"to", w.attribute("to")}})), DType::float32);
}
std::string square_formula(Writer& w, const Names& x) { return w.add("Mul", {x[0], x[0]}); }
std::string trunc_formula(Writer& w, const Names& x) {
  return w.add("Mul", {w.add("Sign", x), w.add("Floor", {w.add("Abs", x)})});
}
std::string rsqrt_formula(Writer& w, const Names& x) { return w.add("Reciprocal", {w.add("Sqrt", x)}); }
std::string relu_formula(Writer& w, const Names& x) {
  return is_floating(w.input().dtype) ? w.add("Relu", x) : w.add("Max", {x[0], like_input(w, 0)});
}
std::string relu6_formula(Writer& w, const Names& x) {
  return w.add("Clip", {x[0], like_input(w, 0), like_input(w, 6)});
}
std::string silu_formula(Writer& w, const Names& x) { return w.add("Mul", {x[0], w.add("Sigmoid", x)}); }
std::string isnan_formula(Writer& w, const Names& x) { return w.add("IsNaN", {as_real(w, x[0])}); }
std::string isinf_formula(Writer& w, const Names& x) { return w.add("IsInf", {as_real(w, x[0])}); }
std::string isfinite_formula(Writer& w, const Names& x) {
  return w.add("Not", {w.add("Or", {isnan_formula(w, x), isinf_formula(w, x)})});
}
std::string not_equal_formula(Writer& w, const Names& x) { return w.add("Not", {w.add("Equal", x)}); }
std::string maximum_formula(Writer& w, const Names& x) { return w.add(takes_booleans(w) ? "Or" : "Max", x); }
std::string minimum_formula(Writer& w, const Names& x) { return w.add(takes_booleans(w) ? "And" : "Min", x); }
std::string squared_difference_formula(Writer& w, const Names& x) { return square_formula(w, {w.add("Sub", x)}); }
std::string divide_no_nan_formula(Writer& w, const Names& x) {
  return w.add("Where", {w.add("Equal", {x[1], like_input(w, 0)}), like_input(w, 0), w.add("Div", x)});
}

std::string gelu_formula(Writer& w, const Names& x) {
  const std::string twice_cdf =
      w.add("Add", {w.add("Erf", {w.add("Div", {x[0], like_input(w, std::numbers::sqrt2)})}), like_input(w, 1)});
  return w.add("Mul", {w.add("Mul", {x[0], twice_cdf}), like_input(w, 0.5)});
}

std::string floor_mod_formula(Writer& w, const Names& x) {
  if (!is_floating(w.input().dtype)) return w.add("Mod", x);
  // The remainder is exact, and has the sign of the dividend.
  const std::string rest = w.add("Mod", x, Config::object({{"fmod", 1}}));
  const std::string opposed = w.add("Less", {w.add("Mul", {rest, w.add("Sign", {x[1]})}), like_input(w, 0)});
  return w.add("Where", {opposed, w.add("Add", {rest, x[1]}), rest});
}

/// It goes with the remainder, so 1 / 0.1 gives 9, where the rounded quotient would give 10.
std::string floor_divide_formula(Writer& w, const Names& x) {
  const std::string quotient = w.add("Div", {w.add("Sub", {x[0], floor_mod_formula(w, x)}), x[1]});
  if (!is_floating(w.input().dtype)) return quotient;
  return w.add("Where", {w.add("IsNaN", {quotient}), w.add("Floor", {w.add("Div", x)}), w.add("Round", {quotient})});
}

std::string where_formula(Writer& w, const Names& x) {
  return takes_booleans(w) ? w.add("Or", {w.add("And", {x[0], x[1]}), w.add("And", {w.add("Not", {x[0]}), x[2]})})
                           : w.add("Where", x);
}

/// LeakyRelu and Elu, whose second input is an attribute in ONNX.
void write_with_alpha(Writer& w) {
  if (!w.input(1).is_fixed_constant() || w.input(1).rank() != 0)
    throw ValueError("a {} whose alpha is no number", w.node().op->name());
  const bool moved = w.prefers_channels_first(w.output().rank());
  w.out(w.add(w.node().op->name(), {w.in(0, moved)}, Config::object({{"alpha", w.input(1).constant.item<double>()}})),
        moved);
}

/// Near 0, where 1 + x has lost the digits of x, three terms of the series take over.
void write_expm1_or_log1p(Writer& w) {
  const bool is_log = w.node().op->name() == "Log1p";
  w.expand([&](TensorSpan t) -> Tensors {
    const Tensor& x = t[0];
    const Tensor series = x * (is_log ? 1 + x * (x / 3 - 0.5) : 1 + x * (x / 6 + 0.5));
    return {where(abs(x) < (x.dtype() == DType::float32 ? 1e-2 : 1e-4), series, is_log ? log(1 + x) : exp(x) - 1)};
  });
}

void write_arctan2(Writer& w) {
  w.expand([](TensorSpan t) -> Tensors {
    const auto has_minus = [](const Tensor& x) { return x < 0 || 1 / x < 0; };  // Also for -0.
    const Tensor half_turn = cast(where(has_minus(t[0]), -1, 1), t[0].dtype()) * std::numbers::pi;
    return {where(t[0] == 0 && t[1] == 0, 0, arctan(t[0] / t[1])) + where(has_minus(t[1]), half_turn, 0)};
  });
}

void write_sigmoid_cross_entropy(Writer& w) {
  w.expand([](TensorSpan t) -> Tensors { return {softplus(t[1]) - t[0] * t[1]}; });
}

/// Ascending and not negative.
Axes reduced_axes_of(const Writer& w) {
  const Axes given = normalize_axes("reduction", Axes(w.attribute("axes").as_shape()), w.input().rank());
  Axes axes;
  for (int axis = 0; axis < w.input().rank(); ++axis) {
    if (given.empty() || given.contains(axis)) axes.push_back(axis);
  }
  return axes;
}

void write_reduction(Writer& w) {
  const std::string_view op = w.node().op->name();
  const int rank = w.input().rank();
  const bool keeps = w.attribute("keepdims").as_bool();
  Axes axes = reduced_axes_of(w);
  const bool moved = w.prefers_channels_first(rank) &&
                     (keeps || (axes.rank() == rank - 2 && !axes.contains(0) && !axes.contains(rank - 1)));
  for (std::int64_t& axis : axes) axis = moved ? channels_first_axis(axis, rank) : axis;
  std::string x = w.in(0, moved);
  if (op == "Any" || op == "All") x = w.cast_to(x, DType::boolean);
  const bool widens = op == "Any" || op == "All" || w.input().dtype < DType::int32;
  const std::string type = fmt::format("Reduce{}", op == "Any" ? "Max" : op == "All" ? "Min" : op);
  const Config attributes = Config::object({{"keepdims", keeps}});
  std::string y = w.add(type, {widens ? w.cast_to(x, DType::int32) : x, w.integers(axes)}, attributes);
  if ((op == "Max" || op == "Min") && is_floating(w.input().dtype)) {
    // ONNX Runtime passes over most NaNs.
    const std::string total = w.add("ReduceL1", {x, w.integers(axes)}, attributes);
    y = w.add("Where", {w.add("IsNaN", {total}), total, y});
  }
  w.out(widens ? w.cast_to(y, w.output().dtype) : y, moved && keeps);
}

void write_arg_reduction(Writer& w) {
  const Axes axes = reduced_axes_of(w);
  const bool keeps = w.attribute("keepdims").as_bool();
  if (axes.rank() == 1 && w.input().dtype != DType::boolean) {
    return w.out(w.cast_to(
        w.add(w.node().op->name(), {w.in()}, Config::object({{"axis", axes[0]}, {"keepdims", keeps}})), DType::int32));
  }
  w.expand([&](TensorSpan x) -> Tensors {
    Axes last;
    for (int axis = -axes.rank(); axis < 0; ++axis) last.push_back(axis);
    const Tensor rows =
        cast(flatten(moveaxis(x[0], axes, last), -std::max(axes.rank(), 1)), promote(x[0].dtype(), DType::int32));
    const Tensor found = w.node().op->name() == "ArgMax" ? argmax(rows, -1) : argmin(rows, -1);
    return {keeps && !axes.empty() ? expand_dims(found, axes) : found};
  });
}

}  // namespace

void add_elementwise_translations(Translations& table) {
  for (const std::string_view op :
       {"Abs",        "Acos",      "Acosh",    "Add",   "Asin", "Asinh",      "Atan",  "Atanh",   "Ceil",
        "Cos",        "Cosh",      "Div",      "Equal", "Erf",  "Exp",        "Floor", "Log",     "LogicalAnd",
        "LogicalNot", "LogicalOr", "Mul",      "Neg",   "Pow",  "Reciprocal", "Round", "Sigmoid", "Sign",
        "Sin",        "Sinh",      "Softplus", "Sqrt",  "Sub",  "Tan",        "Tanh"}) {
    table[op] = write_elementwise<same_op>;
  }
  for (const std::string_view op : {"Greater", "GreaterEqual", "Less", "LessEqual"})
    table[op] = write_elementwise<ordering>;
  for (const std::string_view op : {"All", "Any", "Max", "Mean", "Min", "Prod", "Sum"}) table[op] = write_reduction;
  table.insert({{"ArgMax", write_arg_reduction},
                {"ArgMin", write_arg_reduction},
                {"Atan2", write_arctan2},
                {"Cast", write_elementwise<cast_formula>},
                {"DivNoNan", write_elementwise<divide_no_nan_formula>},
                {"Elu", write_with_alpha},
                {"Expm1", write_expm1_or_log1p},
                {"FloorDiv", write_elementwise<floor_divide_formula>},
                {"FloorMod", write_elementwise<floor_mod_formula>},
                {"Gelu", write_elementwise<gelu_formula>},
                {"IsFinite", write_elementwise<isfinite_formula>},
                {"IsInf", write_elementwise<isinf_formula>},
                {"IsNan", write_elementwise<isnan_formula>},
                {"LeakyRelu", write_with_alpha},
                {"Log1p", write_expm1_or_log1p},
                {"Maximum", write_elementwise<maximum_formula>},
                {"Minimum", write_elementwise<minimum_formula>},
                {"NotEqual", write_elementwise<not_equal_formula>},
                {"Relu", write_elementwise<relu_formula>},
                {"Relu6", write_elementwise<relu6_formula>},
                {half_rounding_name, write_elementwise<half_rounding_formula>},
                {"Rsqrt", write_elementwise<rsqrt_formula>},
                {"Select", write_elementwise<where_formula>},
                {"SigmoidCrossEntropyWithLogits", write_sigmoid_cross_entropy},
                {"Silu", write_elementwise<silu_formula>},
                {"Square", write_elementwise<square_formula>},
                {"SquaredDifference", write_elementwise<squared_difference_formula>},
                {"Trunc", write_elementwise<trunc_formula>}});
}

}  // namespace tinyml::detail::onnx
