// Elementwise ops and reductions.
#include <cmath>

#include "io/onnx/export/writer.hpp"
#include "io/onnx/half_floats.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/reduce/reduction_ops.hpp"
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
  for (std::size_t i = 0; i < w.node().inputs.size(); ++i)
    x.push_back(moved ? w.broadcast_channels_first(i, rank) : w.in(i));
  w.out(Formula(w, x), moved);
}

std::string like_input(Writer& w, double element) { return w.number(element, w.input().dtype); }

std::string named_formula(Writer& w, const Names& x) { return w.add(element_row_of(*w.node().op)->names.onnx, x); }

/// Writes a function by the name in its row. ONNX Runtime has no Relu of integers, and no Where of truths.
void write_function(Writer& w) {
  const ElementRow& row = *element_row_of(*w.node().op);
  const DType dtype = w.output().dtype;
  const bool lacks_kernel = (row.function == ElementFunction::relu && !is_floating(dtype)) ||
                            (row.function == ElementFunction::where && dtype == DType::boolean);
  if (row.names.onnx.empty() || lacks_kernel) return w.decompose();
  write_elementwise<named_formula>(w);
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
std::string relu6_formula(Writer& w, const Names& x) {
  return w.add("Clip", {x[0], like_input(w, 0), like_input(w, 6)});
}

std::string floor_mod_formula(Writer& w, const Names& x) {
  if (!is_floating(w.input().dtype)) return w.add("Mod", x);
  // The remainder is exact, and has the sign of the dividend.
  const std::string rest = w.add("Mod", x, Config::object({{"fmod", 1}}));
  const std::string opposed = w.add("Less", {w.add("Mul", {rest, w.add("Sign", {x[1]})}), like_input(w, 0)});
  return w.add("Where", {opposed, w.add("Add", {rest, x[1]}), rest});
}

/// ONNX divides integers towards zero, which is exact once the remainder is taken off.
std::string whole_quotient_formula(Writer& w, const Names& x) {
  return w.add("Div", {w.add("Sub", {x[0], w.add("Mod", x)}), x[1]});
}

void write_floor_divide(Writer& w) {
  if (is_floating(w.input().dtype)) return w.decompose();
  write_elementwise<whole_quotient_formula>(w);
}

/// LeakyRelu and Elu, whose second input is an attribute in ONNX.
void write_with_alpha(Writer& w) {
  if (!w.input(1).is_fixed_constant() || w.input(1).rank() != 0) return w.decompose();
  const bool moved = w.prefers_channels_first(w.output().rank());
  w.out(w.add(w.node().op->name(), {w.in(0, moved)}, Config::object({{"alpha", w.input(1).constant.item<double>()}})),
        moved);
}

/// Ascending and not negative.
Axes reduced_axes_of(const Writer& w) { return w.node().op->as<ReduceOp>()->reduced_axes(w.input().rank()); }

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
  const bool widens = op == "Any" || op == "All" || widens_to_int32(w.input().dtype);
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
  if (axes.rank() != 1 || w.input().dtype == DType::boolean) return w.decompose();
  const Config attributes = Config::object({{"axis", axes[0]}, {"keepdims", w.attribute("keepdims").as_bool()}});
  w.out(w.cast_to(w.add(w.node().op->name(), {w.in()}, attributes), DType::int32));
}

}  // namespace

void add_elementwise_translations(Translations& table) {
  for (const std::string_view op : {"All", "Any", "Max", "Mean", "Min", "Prod", "Sum"}) table[op] = write_reduction;
  table.insert({{"ArgMax", write_arg_reduction},
                {"ArgMin", write_arg_reduction},
                {"Cast", write_elementwise<cast_formula>},
                {"Elu", write_with_alpha},
                {"FloorDiv", write_floor_divide},
                {"FloorMod", write_elementwise<floor_mod_formula>},
                {"LeakyRelu", write_with_alpha},
                {"Relu6", write_elementwise<relu6_formula>},
                {half_rounding_name, write_elementwise<half_rounding_formula>}});
  for (const ElementRow& row : element_table) table.emplace(row.name, write_function);  // Those above stay.
}

}  // namespace tinyml::detail::onnx
