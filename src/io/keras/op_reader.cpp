// The table of saved ops.
#include "io/keras/op_reader.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "io/byte_stream.hpp"
#include "io/keras/saved_form.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::keras {
namespace {

using Args = OpArguments&;

constexpr Parameter second_operand{1, "x2 y b bias"};
constexpr Parameter axis_parameter{1, "axis axes dim"};
constexpr Parameter list_parameter{0, "xs x values inputs"};

// "compat.v1.math.reduce_sum" and "ReduceSum" both give "reducesum".
std::string plain_op_name(std::string_view function) {
  std::string name;
  for (const char c : function.substr(function.rfind('.') + 1)) {
    if (c != '_') name += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return name;
}

class OpTable {
 public:
  using Reader = std::function<Tensors(Args)>;

  OpTable() {
    add_arithmetic();
    add_activations();
    add_reductions();
    add_shapes();
  }

  [[nodiscard]] const Reader* find(std::string_view function) const {
    const auto found = readers_.find(plain_op_name(function));
    return found == readers_.end() ? nullptr : &found->second;
  }

 private:
  void several(std::string_view names, const Reader& reader) {
    for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
      end = std::min(names.find(' ', start), names.size());
      readers_.emplace(names.substr(start, end - start), reader);
    }
  }
  void one(std::string_view names, Tensor (*reader)(Args)) {
    several(names, [reader](Args a) { return Tensors{reader(a)}; });
  }
  void unary(std::string_view names, Tensor (*op)(const Tensor&, const CallSite&)) {
    several(names, [op](Args a) { return Tensors{op(a.x(), a.site())}; });
  }
  void binary(std::string_view names, Tensor (*op)(const Operand&, const Operand&, const CallSite&)) {
    several(names, [op](Args a) { return Tensors{op(a.x(), a.tensor(second_operand), a.site())}; });
  }
  void with_number(std::string_view names, Tensor (*op)(const Tensor&, double, const CallSite&), Parameter number,
                   double otherwise) {
    several(names, [=](Args a) { return Tensors{op(a.x(), a.real(number, otherwise), a.site())}; });
  }
  void reduction(std::string_view names,
                 Tensor (*op)(const Tensor&, const Axes&, const ReduceOptions&, const CallSite&)) {
    several(names, [op](Args a) {
      (void)a.value({-1, "output_type"});
      return Tensors{op(a.x(), a.axes(axis_parameter), {.keepdims = a.flag({-1, "keepdims keep_dims"})}, a.site())};
    });
  }

  void add_arithmetic();
  void add_activations();
  void add_reductions();
  void add_shapes();

  std::map<std::string, Reader, std::less<>> readers_;
};

void OpTable::add_arithmetic() {
  binary("add addv2", add);
  binary("subtract sub", subtract);
  binary("multiply mul scalarmul", multiply);
  binary("divide truedivide truediv realdiv", divide);
  binary("dividenonan divnonan", divide_no_nan);
  binary("floordivide floordiv", floor_divide);
  binary("mod floormod", mod);
  binary("power pow", power);
  binary("squareddifference", squared_difference);
  binary("maximum", maximum);
  binary("minimum", minimum);
  binary("logaddexp", logaddexp);
  binary("arctan2 atan2", arctan2);
  binary("equal eq", equal);
  binary("notequal ne", not_equal);
  binary("less", less);
  binary("lessequal", less_equal);
  binary("greater", greater);
  binary("greaterequal", greater_equal);
  binary("logicaland", logical_and);
  binary("logicalor", logical_or);
  binary("logicalxor", logical_xor);
  unary("logicalnot", logical_not);
  unary("negative neg", negative);
  unary("absolute abs", abs);
  unary("sign", sign);
  unary("square", square);
  unary("floor", floor);
  unary("ceil", ceil);
  unary("trunc", trunc);
  unary("sqrt", sqrt);
  unary("rsqrt", rsqrt);
  unary("reciprocal", reciprocal);
  unary("exp exponential", exp);
  unary("expm1", expm1);
  unary("log", log);
  unary("log1p", log1p);
  unary("log2", log2);
  unary("log10", log10);
  unary("sin", sin);
  unary("cos", cos);
  unary("tan", tan);
  unary("arcsin asin", arcsin);
  unary("arccos acos", arccos);
  unary("arctan atan", arctan);
  unary("sinh", sinh);
  unary("cosh", cosh);
  unary("tanh", tanh);
  unary("arcsinh asinh", arcsinh);
  unary("arccosh acosh", arccosh);
  unary("arctanh atanh", arctanh);
  unary("erf", erf);
  unary("erfinv", erfinv);
  unary("isnan", isnan);
  unary("isinf", isinf);
  unary("isfinite", isfinite);
  one("round", [](Args a) {
    if (a.integer({-1, "decimals"}, 0) != 0) throw ValueError("only rounding to whole numbers is supported");
    return round(a.x(), a.site());
  });
  one("biasadd", [](Args a) {
    const Config format = a.value({-1, "data_format"});
    if (format.is_string() && !is_among(format.as_string(), "NHWC TkhXQw==")) throw ValueError("channels must be last");
    return add(a.x(), a.tensor(second_operand), a.site());
  });
  one("addn", [](Args a) {
    Tensor total;
    for (const Tensor& each : a.tensors(list_parameter)) total = total.defined() ? total + each : each;
    return total;
  });
  one("clip clipbyvalue", [](Args a) {
    return clip(a.x(), a.tensor({1, "x_min clip_value_min"}), a.tensor({2, "x_max clip_value_max"}), a.site());
  });
  one("where wherev2 selectv2",
      [](Args a) { return where(a.tensor({0, "condition"}), a.tensor({1, "x1 x"}), a.tensor({2, "x2 y"}), a.site()); });
  one("cast converttotensor", [](Args a) {
    const Tensor x = a.x();
    (void)a.value({-1, "dtype_hint"});
    return cast(x, a.dtype({1, "dtype DstT"}, x.dtype()), a.site());
  });
  one("identity copy", [](Args a) { return a.x(); });
  one("stopgradient", [](Args a) { return stop_gradient(a.tensor({0, "variable input"}), a.site()); });
  one("zeroslike", [](Args a) { return cast(where(scalar(false), a.x(), 0), a.dtype({-1, "dtype"}, a.x().dtype())); });
  one("oneslike", [](Args a) { return cast(where(scalar(false), a.x(), 1), a.dtype({-1, "dtype"}, a.x().dtype())); });
  one("matmul batchmatmul batchmatmulv2", [](Args a) {
    const auto side = [&](const Parameter& operand, std::string_view transposed) {
      return a.flag({-1, transposed}) ? swapaxes(a.tensor(operand), -1, -2) : a.tensor(operand);
    };
    return matmul(side(OpArguments::first, "transpose_a adj_x"), side(second_operand, "transpose_b adj_y"), a.site());
  });
  one("dot", [](Args a) {
    const Tensor right = a.tensor(second_operand);
    return right.rank() <= 2 ? matmul(a.x(), right, a.site()) : tensordot(a.x(), right, Axes(-1), Axes(-2), a.site());
  });
  one("tensordot", [](Args a) {
    const Config axes = a.value({2, "axes"});
    if (!axes.is_list()) return tensordot(a.x(), a.tensor(second_operand), static_cast<int>(axes.as_integer()));
    OpArguments sides("", axes.as_list(), Config::object(), {});
    return tensordot(a.x(), a.tensor(second_operand), sides.axes({0}), sides.axes({1}), a.site());
  });
  one("einsum", [](Args a) {
    const Config subscripts = a.value({-1, "subscripts"});
    Tensors operands;
    for (std::size_t i = 0; i < a.positional_count(); ++i) operands.push_back(a.tensor({static_cast<int>(i)}));
    return einsum(subscripts.as_string(), operands, a.site());
  });
}

// As a layer, so that a cross-entropy after it gets the logits.
Tensor squashed(Args a, Activation activation, const Tensor& x) {
  if (!is_symbolic(x)) return activate(activation, x);
  return layers::Activation({.activation = activation, .name = a.name()})(x);
}

void OpTable::add_activations() {
  unary("relu6", relu6);
  unary("selu", selu);
  unary("mish", mish);
  unary("logsigmoid", log_sigmoid);
  unary("softplus", softplus);
  unary("softsign", softsign);
  unary("sparseplus", sparse_plus);
  unary("sparsesigmoid", sparse_sigmoid);
  unary("hardsigmoid", hard_sigmoid);
  unary("hardsilu", hard_silu);
  unary("hardtanh", hard_tanh);
  unary("tanhshrink", tanh_shrink);
  with_number("leakyrelu", leaky_relu, {1, "negative_slope alpha"}, 0.2);
  with_number("elu", elu, {1, "alpha"}, 1);
  with_number("celu", celu, {1, "alpha"}, 1);
  with_number("squareplus", squareplus, {1, "b"}, 4);
  with_number("hardshrink", hard_shrink, {1, "threshold"}, 0.5);
  with_number("softshrink", soft_shrink, {1, "threshold"}, 0.5);
  one("relu", [](Args a) {
    const Config most = a.value({-1, "max_value"});
    const ReluOptions options{a.real({-1, "negative_slope"}, 0),
                              most.is_null() ? std::nullopt : std::optional(most.as_real()),
                              a.real({-1, "threshold"}, 0)};
    return relu(a.x(), options, a.site());
  });
  one("silu swish", [](Args a) {
    const double beta = a.real({1, "beta"}, 1);
    const Tensor x = a.x();
    return beta == 1 ? silu(x, a.site()) : multiply(x, sigmoid(x * beta), a.site());
  });
  one("gelu", [](Args a) { return gelu(a.x(), a.flag({1, "approximate"}), a.site()); });
  one("threshold",
      [](Args a) { return threshold(a.x(), a.real({1, "threshold"}, 0), a.real({2, "default_value"}, 0), a.site()); });
  one("glu", [](Args a) { return glu(a.x(), a.axis(axis_parameter).value_or(-1), a.site()); });
  one("sparsemax", [](Args a) { return sparsemax(a.x(), a.axis(axis_parameter).value_or(-1), a.site()); });
  one("sigmoid", [](Args a) { return squashed(a, Activation::sigmoid, a.x()); });
  one("softmax", [](Args a) {
    const Tensor x = a.x();
    const Axes axes = a.axes(axis_parameter);
    const bool last = axes.empty() || (axes.rank() == 1 && (axes[0] == -1 || axes[0] == x.rank() - 1));
    return last ? squashed(a, Activation::softmax, x) : softmax(x, axes, a.site());
  });
  one("logsoftmax", [](Args a) {
    const Axes axes = a.axes(axis_parameter);
    return log_softmax(a.x(), axes.empty() ? Axes(-1) : axes, a.site());
  });
}

void OpTable::add_reductions() {
  reduction("sum reducesum", sum);
  reduction("prod reduceprod", prod);
  reduction("mean reducemean", mean);
  reduction("var reducevariance", var);
  reduction("std reducestd", tinyml::std);
  reduction("logsumexp reducelogsumexp", logsumexp);
  reduction("max amax reducemax", max);
  reduction("min amin reducemin", min);
  reduction("any reduceany", any);
  reduction("all reduceall", all);
  reduction("argmax", argmax);
  reduction("argmin", argmin);
  one("norm", [](Args a) {
    const Config order = a.value({-1, "ord"});
    const Axes axes = a.axes({-1, "axis"});
    const bool euclidean = order.is_null() || order == "euclidean" || order == "fro";
    if (!euclidean && axes.rank() != 1) throw ValueError("the matrix norm {} is not supported", order);
    return norm(a.x(), axes, {euclidean ? 2 : order.as_real(), a.flag({-1, "keepdims"})}, a.site());
  });
  one("l2normalize", [](Args a) {
    const Tensor x = a.x();
    const Tensor squares = sum(square(x), a.axes(axis_parameter), {.keepdims = true});
    return multiply(x, rsqrt(maximum(squares, a.real({2, "epsilon"}, 1e-12))), a.site());
  });
  one("normalize", [](Args a) {
    if (a.integer({-1, "order"}, 2) != 2) throw ValueError("only order 2 is supported");
    const Tensor x = a.x();
    const Tensor squares = sum(square(x), a.axes(axis_parameter), {.keepdims = true});
    return multiply(x, minimum(rsqrt(squares), 1 / a.real({-1, "epsilon"}, 1e-7)), a.site());
  });
  one("cumsum", [](Args a) {
    return cumsum(a.x(), a.axis(axis_parameter), {a.flag({-1, "exclusive"}), a.flag({-1, "reverse"})}, a.site());
  });
}

void OpTable::add_shapes() {
  one("getitem", read_get_item);
  one("stridedslice", read_strided_slice);
  one("slice", read_slice);
  one("reshape", read_reshape);
  one("pad padv2 mirrorpad", read_pad);
  several("split splitv", read_split);
  several("splitevenly",
          [](Args a) { return split_evenly(a.x(), a.integer({-1, "num_split"}, 0), a.axis({1}).value_or(0)); });
  several("unstack unpack", [](Args a) {
    (void)a.value({-1, "num"});
    return split_into_entries(a.x(), a.axis({-1, "axis"}).value_or(0));
  });
  one("concatenate concat concatv2",
      [](Args a) { return concatenate(a.tensors(list_parameter), a.axis(axis_parameter).value_or(0), a.site()); });
  one("stack pack",
      [](Args a) { return stack(a.tensors(list_parameter), a.axis(axis_parameter).value_or(0), a.site()); });
  one("expanddims", [](Args a) { return expand_dims(a.x(), a.axes(axis_parameter), a.site()); });
  one("squeeze", [](Args a) { return squeeze(a.x(), a.axes({1, "axis squeeze_dims"}), a.site()); });
  one("transpose", [](Args a) { return transpose(a.x(), a.axes({1, "axes perm"}), a.site()); });
  one("swapaxes", [](Args a) {
    return swapaxes(a.x(), a.axis({1, "axis1"}).value_or(0), a.axis({2, "axis2"}).value_or(0), a.site());
  });
  one("moveaxis", [](Args a) { return moveaxis(a.x(), a.axes({1, "source"}), a.axes({2, "destination"}), a.site()); });
  one("flip reverse reversev2", [](Args a) { return flip(a.x(), a.axes(axis_parameter), a.site()); });
  one("broadcastto", [](Args a) { return broadcast_to(a.x(), a.axes({1, "shape"}), a.site()); });
  one("tile", [](Args a) { return tile(a.x(), a.axes({1, "repeats multiples"}), a.site()); });
  one("repeat", [](Args a) { return repeat(a.x(), a.integer({1, "repeats"}, 1), a.axis({2, "axis"}), a.site()); });
  one("roll", [](Args a) { return roll(a.x(), a.integer({1, "shift"}, 0), a.axes({2, "axis"}), a.site()); });
  one("tril", [](Args a) { return tril(a.x(), a.integer({1, "k"}, 0), a.site()); });
  one("triu", [](Args a) { return triu(a.x(), a.integer({1, "k"}, 0), a.site()); });
  one("take", [](Args a) { return take(a.x(), a.indices({1, "indices"}), a.axis({2, "axis"}), a.site()); });
  one("gather gatherv2", [](Args a) {
    if (a.integer({-1, "batch_dims"}, 0) != 0) throw ValueError("batch_dims is not supported");
    return take(a.x(), a.indices({1, "indices"}), a.axis({2, "axis"}).value_or(0), a.site());
  });
  one("takealongaxis", [](Args a) {
    return take_along_axis(a.x(), a.indices({1, "indices"}), a.axis({2, "axis"}).value_or(-1), a.site());
  });
  one("onehot", [](Args a) {
    if (a.real({2, "on_value"}, 1) != 1 || a.real({3, "off_value"}, 0) != 0)
      throw ValueError("only 1 and 0 are supported");
    const OneHotOptions options{a.axis({-1, "axis"}).value_or(-1), a.dtype({-1, "dtype"}, DType::float32)};
    return one_hot(a.indices({0, "x indices"}), a.integer({1, "num_classes depth"}, 0), options, a.site());
  });
}

const OpTable& op_table() {
  static const OpTable table;
  return table;
}

// TensorFlow's models compute with shapes, which we know while the model is read. Null for any other call.
Config shape_arithmetic(const std::string& name, const OpArguments& original) {
  OpArguments a = original;
  if (name == "shape") {
    const Shape shape = a.x().shape();
    std::vector<Config> sizes;
    for (const std::int64_t size : shape) sizes.push_back(size == open_dim ? Config(open_size) : Config(size));
    return sizes;
  }
  const Config first = a.value(OpArguments::first);
  const bool has_open =
      first.is_list() && std::find(first.as_list().begin(), first.as_list().end(), open_size) != first.as_list().end();
  if (!has_open) return {};
  if (std::ranges::any_of(first.as_list(), &Config::is_list))
    throw ValueError("expected a flat list of sizes, got {}", excerpt(to_string(first)));
  if (is_among(name, "stack pack")) return first;
  if (!is_among(name, "getitem stridedslice")) return {};
  // The op picks among the positions, and those among the sizes.
  a.replace_first(arange(static_cast<std::int64_t>(first.as_list().size())));
  const Tensor positions = (*op_table().find(name))(a).front();
  std::vector<Config> picked;
  for (const std::int64_t at : positions.to_vector<std::int64_t>())
    picked.push_back(first.as_list()[static_cast<std::size_t>(at)]);
  return positions.rank() == 0 ? picked.front() : Config(picked);
}

}  // namespace

bool is_known_op(std::string_view function) {
  return op_table().find(function) != nullptr || plain_op_name(function) == "shape";
}

std::vector<Wired> call_op(std::string_view function, OpArguments& arguments) {
  if (Config sizes = shape_arithmetic(plain_op_name(function), arguments); !sizes.is_null()) {
    return {{.numbers = std::move(sizes)}};
  }
  std::vector<Wired> results;
  for (const Tensor& result : (*op_table().find(function))(arguments)) {
    results.push_back(result.has_value() ? Wired{.numbers = numbers_of(result)} : Wired{.tensor = result});
  }
  arguments.require_all_read();
  return results;
}

}  // namespace tinyml::detail::keras
