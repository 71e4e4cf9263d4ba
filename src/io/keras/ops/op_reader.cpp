// The table of saved ops.
#include "io/keras/ops/op_reader.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "io/keras/ops/image_ops.hpp"
#include "io/keras/ops/open_rows.hpp"
#include "io/keras/saved_form.hpp"
#include "io/streams/byte_stream.hpp"
#include "ops/elementwise/elementwise_table.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::keras {
namespace {

using Args = OpArguments&;

constexpr Parameter second_operand{1, "x2 y x b bias other"};
constexpr Parameter axis_parameter{1, "axis axes dim dimension reduction_indices"};
constexpr Parameter list_parameter{0, "xs x values inputs"};

using Reduction = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&, const CallSite&);

Tensor as_reals(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

// TensorFlow's sums and products of bytes wrap around, where ours are widened.
Tensor in_dtype_of(const Tensor& x, Args a, FunctionRef<Tensor(const CallSite&)> total) {
  return x.dtype() == DType::uint8 ? cast(total(a.site().unnamed()), DType::uint8, a.site()) : total(a.site());
}

// None stands for all axes, and an empty list for none.
Tensor reduced(Args a, const Tensor& x, Reduction op, const CallSite& site) {
  const Config saved = a.value(axis_parameter);
  const bool keepdims = a.flag({-1, "keepdims keep_dims"});
  if (saved == Config::list()) return op(expand_dims(x, -1), -1, {}, site);
  return op(x, axes_of(saved), {.keepdims = keepdims}, site);
}

// TensorFlow's mean of integers drops its fraction.
Tensor whole_mean(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  const Tensor wide = cast(x, DType::int64);
  const Tensor total = sum(wide, axes, options);
  const Tensor count = sum(where(scalar(false), wide, 1), axes, options);
  return cast(sign(total) * floor_divide(abs(total), count), x.dtype(), site);
}

class OpTable {
 public:
  using Reader = std::function<Tensors(Args)>;

  OpTable() {
    add_arithmetic();
    add_activations();
    add_reductions();
    add_shapes();
    add_elementwise_rows();
  }

  [[nodiscard]] const Reader* find(std::string_view name) const {
    const auto found = readers_.find(name);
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
  void binary(std::string_view names, Tensor (*op)(const Operand&, const Operand&, const CallSite&),
              Integers integers = Integers::widen) {
    several(names, [op, integers](Args a) {
      a.ignore("incompatible_shape_error");
      const auto [left, right] = a.operands(OpArguments::first, second_operand, integers);
      return Tensors{op(left, right, a.site())};
    });
  }
  void with_number(std::string_view names, Tensor (*op)(const Tensor&, double, const CallSite&), Parameter number,
                   double otherwise) {
    several(names, [=](Args a) { return Tensors{op(a.x(), a.real(number, otherwise), a.site())}; });
  }
  void reduction(std::string_view names, Reduction op) {
    several(names, [op](Args a) { return Tensors{reduced(a, a.x(), op, a.site())}; });
  }

  // It comes last, since the first reader of a name stays.
  void add_elementwise_rows() {
    for (const ElementRow& row : element_table) {
      const std::string_view keras_class = row.names.keras3.substr(row.names.keras3.find('.') + 1);
      for (const std::string_view saved : {keras_class, row.names.keras2, row.names.tfjs}) {
        if (row.call.unary != nullptr) unary(identify_op(saved).name, row.call.unary);
        if (row.call.binary != nullptr) binary(identify_op(saved).name, row.call.binary);
      }
    }
  }
  void add_arithmetic();
  void add_activations();
  void add_reductions();
  void add_shapes();

  std::map<std::string, Reader, std::less<>> readers_;
};

// In TensorFlow 1, a condition with one axis chooses whole rows.
Tensor chosen(Args a, bool by_rows) {
  Tensor condition = a.tensor({0, "condition"});
  const auto [yes, no] = a.operands({1, "x1 x t"}, {2, "x2 y e"}, Integers::wrap);
  if (by_rows && condition.rank() == 1) {
    while (condition.rank() < yes.rank()) condition = expand_dims(condition, -1);
  }
  return where(condition, yes, no, a.site());
}

Tensor filled_like(Args a, int value) {
  const Tensor x = a.x();
  a.ignore("optimize");
  return cast(where(scalar(false), x, value), a.dtype({-1, "dtype"}, x.dtype()), a.site());
}

void OpTable::add_arithmetic() {
  binary("add addv2", add, Integers::wrap);
  binary("subtract sub", subtract, Integers::wrap);
  binary("multiply mul scalarmul", multiply, Integers::wrap);
  one("divide truedivide truediv", [](Args a) {
    const auto [left, right] = a.operands(OpArguments::first, second_operand, Integers::widen);
    const bool doubles = a.in_tensorflow() && is_integer(left.dtype()) && left.dtype() != DType::uint8;
    return divide(doubles ? cast(left, DType::float64) : left, right, a.site());
  });
  one("floordivide floordiv", [](Args a) {
    const auto [left, right] = a.operands(OpArguments::first, second_operand, Integers::wrap);
    // The quotient of reals is rounded before its floor is taken: 1 // 0.1 is 10, where NumPy has 9.
    return is_floating(promote(left.dtype(), right.dtype())) ? floor(left / right, a.site())
                                                             : floor_divide(left, right, a.site());
  });
  binary("power pow", power, Integers::wrap);
  binary("maximum", maximum, Integers::wrap);
  binary("minimum", minimum, Integers::wrap);
  binary("logaddexp", logaddexp);
  binary("eq", equal);
  binary("ne", not_equal);
  binary("logicalxor", logical_xor);
  one("square", [](Args a) {
    const Tensor x = a.x();
    return square(x.dtype() == DType::boolean ? cast(x, DType::int32) : x, a.site());
  });
  one("floor", [](Args a) { return floor(as_reals(a.x()), a.site()); });
  one("ceil", [](Args a) { return ceil(as_reals(a.x()), a.site()); });
  unary("exponential", exp);
  unary("log2", log2);
  unary("log10", log10);
  one("round", [](Args a) {
    const Tensor x = a.x();
    const std::int64_t decimals = a.integer({-1, "decimals"}, 0);
    if (decimals == 0 || (decimals > 0 && !is_floating(x.dtype()))) return round(x, a.site());
    const double factor = std::pow(10.0, static_cast<double>(decimals));
    return saved_cast(round(x * factor) / factor, x.dtype(), a.site());
  });
  one("biasadd", [](Args a) {
    const Config format = a.value({-1, "data_format"});
    if (format.is_string() && !is_among(format.as_string(), "NHWC TkhXQw==")) throw ValueError("channels must be last");
    const auto [x, bias] = a.operands(OpArguments::first, second_operand, Integers::wrap);
    return add(x, bias, a.site());
  });
  one("addn", [](Args a) {
    Tensor total;
    for (const Tensor& each : a.tensors(list_parameter)) total = total.defined() ? total + each : each;
    return total;
  });
  one("clip clipbyvalue", [](Args a) {
    const Tensor x = a.x();
    const Tensor low = a.beside(x, {1, "x_min clip_value_min"});
    // Where the bounds cross, the lower one holds.
    return clip(x, low, maximum(low, a.beside(x, {2, "x_max clip_value_max"})), a.site());
  });
  one("where wherev2 selectv2", [](Args a) { return chosen(a, false); });
  one("whererows", [](Args a) { return chosen(a, true); });
  one("cast converttotensor", [](Args a) {
    const Tensor x = a.x();
    a.ignore("dtype_hint preferred_dtype sparse ragged Truncate");  // Our tensors are dense, and stay so.
    return a.cast_to(x, {1, "dtype DstT"});
  });
  one("identity copy", [](Args a) { return a.x(); });
  one("stopgradient", [](Args a) { return stop_gradient(a.tensor({0, "variable input"}), a.site()); });
  one("zeroslike", [](Args a) { return filled_like(a, 0); });
  one("oneslike", [](Args a) { return filled_like(a, 1); });
  one("matmul batchmatmul batchmatmulv2", [](Args a) {
    a.ignore("a_is_sparse b_is_sparse grad_a grad_b grad_x grad_y");
    const auto side = [&](const Tensor& operand, std::string_view transposed, std::string_view adjoint) {
      const bool by_adjoint = a.flag({-1, adjoint});
      return a.flag({-1, transposed}) || by_adjoint ? swapaxes(operand, -1, -2) : operand;
    };
    const auto [left, right] = a.operands(OpArguments::first, second_operand, Integers::widen);
    return matmul(side(left, "transpose_a", "adjoint_a adj_x"), side(right, "transpose_b", "adjoint_b adj_y"),
                  a.site());
  });
  one("dot", [](Args a) {
    const auto [left, right] = a.operands(OpArguments::first, second_operand, Integers::widen);
    if (left.rank() == 0 || right.rank() == 0) return multiply(left, right, a.site());
    return right.rank() <= 2 ? matmul(left, right, a.site()) : tensordot(left, right, Axes(-1), Axes(-2), a.site());
  });
  one("tensordot", [](Args a) {
    const auto [left, right] = a.operands(OpArguments::first, second_operand, Integers::widen);
    const Config axes = a.value({2, "axes"});
    if (!axes.is_list()) return tensordot(left, right, axes.is_null() ? 2 : static_cast<int>(axes.as_integer()));
    if (axes.as_list().size() != 2) throw ValueError("expected the axes of two operands, got {}", axes);
    return tensordot(left, right, axes_of(axes.as_list()[0]), axes_of(axes.as_list()[1]), a.site());
  });
  one("einsum", [](Args a) {
    a.ignore("optimize");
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

// None is the last axis in TensorFlow, and all of them in Keras 3.
Axes last_or_all(Args a) {
  if (!a.in_tensorflow() && a.is_none("axis")) return {};
  const Axes axes = a.axes(axis_parameter);
  return axes.empty() ? Axes(-1) : axes;
}

void OpTable::add_activations() {
  unary("selu", selu);
  unary("mish", mish);
  unary("logsigmoid", log_sigmoid);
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
  one("gelu", [](Args a) {
    const Config approximate = a.value({1, "approximate"});
    return gelu(a.x(), approximate.is_null() ? !a.in_tensorflow() : approximate != false && approximate != 0, a.site());
  });
  one("threshold",
      [](Args a) { return threshold(a.x(), a.real({1, "threshold"}, 0), a.real({2, "default_value"}, 0), a.site()); });
  one("glu", [](Args a) { return glu(a.x(), a.axis(axis_parameter).value_or(-1), a.site()); });
  one("sparsemax", [](Args a) { return sparsemax(a.x(), a.axis(axis_parameter).value_or(-1), a.site()); });
  one("sigmoid", [](Args a) { return squashed(a, Activation::sigmoid, a.x()); });
  one("softmax", [](Args a) {
    const Tensor x = a.x();
    const Axes axes = last_or_all(a);
    const bool last = axes.rank() == 1 && (axes[0] == -1 || axes[0] == x.rank() - 1);
    return last ? squashed(a, Activation::softmax, x) : softmax(x, axes, a.site());
  });
  one("logsoftmax", [](Args a) { return log_softmax(a.x(), last_or_all(a), a.site()); });
}

// Keras 3 widens bytes to uint32, whose values int64 holds.
Tensor total_of(Args a, Reduction op) {
  const Tensor x = a.x();
  if (a.in_tensorflow()) return in_dtype_of(x, a, [&](const CallSite& site) { return reduced(a, x, op, site); });
  if (x.dtype() != DType::uint8) return reduced(a, x, op, a.site());
  const Tensor wide = cast(x, DType::int64);
  if (op == sum) return reduced(a, wide, op, a.site());
  return mod(reduced(a, wide, op, a.site().unnamed()), std::int64_t{1} << 32, a.site());
}

Tensor extreme_of(Args a, Reduction op, Tensor (*with_initial)(const Operand&, const Operand&, const CallSite&)) {
  const Tensor x = a.x();
  const Config initial = a.value({-1, "initial"});
  if (initial.is_null()) return reduced(a, x, op, a.site());
  return with_initial(reduced(a, x, op, a.site().unnamed()), full({}, initial.as_real(), x.dtype()), a.site());
}

// Without an axis, TensorFlow takes the first, and Keras 3 all.
Tensor position_of(Args a, Reduction op) {
  const Tensor x = a.x();
  if (!a.in_tensorflow()) return reduced(a, x, op, a.site());
  const int axis = a.axis(axis_parameter).value_or(0);
  const DType dtype = a.dtype({-1, "output_type"}, DType::int64);
  return cast(op(x, axis, {}, dtype == DType::int32 ? a.site() : a.site().unnamed()), dtype, a.site());
}

Tensor norm_of(Args a, const Tensor& x, bool keepdims, const CallSite& site) {
  const Config order = a.value({-1, "ord"});
  const Axes axes = a.axes({-1, "axis"});
  const bool euclidean = order.is_null() || order == "euclidean" || order == "fro";
  const bool of_vector = axes.rank() == 1 || (axes.empty() && (a.in_tensorflow() || x.rank() == 1));
  if (!euclidean && !of_vector) throw ValueError("the matrix norm {} is not supported", order);
  return norm(x, axes, {euclidean ? 2 : order.as_real(), keepdims}, site);
}

void OpTable::add_reductions() {
  one("sum reducesum", [](Args a) { return total_of(a, sum); });
  one("prod reduceprod", [](Args a) { return total_of(a, prod); });
  one("mean reducemean", [](Args a) {
    const Tensor x = a.x();
    return reduced(a, x, a.in_tensorflow() && is_integer(x.dtype()) ? whole_mean : mean, a.site());
  });
  reduction("var reducevariance", var);
  reduction("std reducestd", tinyml::std);
  reduction("logsumexp reducelogsumexp", logsumexp);
  one("max amax reducemax", [](Args a) { return extreme_of(a, max, maximum); });
  one("min amin reducemin", [](Args a) { return extreme_of(a, min, minimum); });
  reduction("any reduceany", any);
  reduction("all reduceall", all);
  one("argmax", [](Args a) { return position_of(a, argmax); });
  one("argmin", [](Args a) { return position_of(a, argmin); });
  one("norm", [](Args a) { return norm_of(a, a.x(), a.flag({-1, "keepdims keep_dims"}), a.site()); });
  several("normalizewithnorm", [](Args a) {
    const Tensor x = a.x();
    const Tensor length = norm_of(a, x, true, a.site().unnamed());
    return Tensors{divide(x, length, a.site()), length};
  });
  one("l2normalize", [](Args a) {
    const Tensor x = a.x();
    const Tensor squares = sum(square(x), a.axes(axis_parameter), {.keepdims = true});
    return multiply(x, rsqrt(maximum(squares, a.real({2, "epsilon"}, 1e-12))), a.site());
  });
  one("normalize", [](Args a) {
    const Tensor x = a.x();
    const Axes axes = last_or_all(a);
    const double order = a.real({-1, "order"}, 2);
    const double epsilon = a.real({-1, "epsilon"}, 1e-7);
    if (order == 2) return multiply(x, minimum(rsqrt(sum(square(x), axes, {.keepdims = true})), 1 / epsilon), a.site());
    if (axes.rank() != 1) throw ValueError("the matrix norm {} is not supported", order);
    return divide(x, maximum(norm(x, axes, {order, true}), epsilon), a.site());
  });
  one("cumsum", [](Args a) {
    const Tensor given = a.x();
    const Tensor x = saved_cast(given, a.dtype({-1, "dtype"}, given.dtype()));
    std::optional<int> axis = a.axis(axis_parameter);
    if (!axis && a.in_tensorflow()) axis = 0;
    const CumsumOptions options{a.flag({-1, "exclusive"}), a.flag({-1, "reverse"})};
    return in_dtype_of(x, a, [&](const CallSite& site) { return cumsum(x, axis, options, site); });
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
  one("transpose", [](Args a) {
    a.ignore("conjugate");
    return transpose(a.x(), a.axes({1, "axes perm"}), a.site());
  });
  one("matrixtranspose", [](Args a) {
    a.ignore("conjugate");
    return swapaxes(a.x(), -1, -2, a.site());
  });
  one("imagetranspose", [](Args a) { return swapaxes(a.x(), -2, -3, a.site()); });
  one("batchflatten", [](Args a) { return flatten(a.x(), 1, -1, a.site()); });
  one("swapaxes", [](Args a) {
    return swapaxes(a.x(), a.axis({1, "axis1"}).value_or(0), a.axis({2, "axis2"}).value_or(0), a.site());
  });
  one("moveaxis", [](Args a) { return moveaxis(a.x(), a.axes({1, "source"}), a.axes({2, "destination"}), a.site()); });
  one("flip reverse reversev2", [](Args a) {
    const Config axes = a.value(axis_parameter);
    return axes == Config::list() ? a.x() : flip(a.x(), axes_of(axes), a.site());
  });
  one("broadcastto", [](Args a) { return broadcast_to(a.x(), a.axes({1, "shape"}), a.site()); });
  one("tile", [](Args a) { return tile(a.x(), a.axes({1, "repeats multiples"}), a.site()); });
  one("repeat", [](Args a) { return repeat(a.x(), a.integer({1, "repeats"}, 1), a.axis({2, "axis"}), a.site()); });
  one("roll", read_roll);
  one("tril", [](Args a) { return tril(a.x(), a.integer({1, "k"}, 0), a.site()); });
  one("triu", [](Args a) { return triu(a.x(), a.integer({1, "k"}, 0), a.site()); });
  one("take", [](Args a) { return take(a.x(), a.indices({1, "indices"}), a.axis({2, "axis"}), a.site()); });
  one("gather gatherv2", [](Args a) {
    a.ignore("validate_indices");
    if (a.integer({-1, "batch_dims"}, 0) != 0) throw ValueError("batch_dims is not supported");
    return take(a.x(), a.indices({1, "indices"}), a.axis({2, "axis"}).value_or(0), a.site());
  });
  one("takealongaxis", [](Args a) {
    const Tensor x = a.x();
    const std::optional<int> axis = a.axis({2, "axis"});
    return take_along_axis(axis ? x : flatten(x), a.indices({1, "indices"}), axis.value_or(0), a.site());
  });
  one("onehot", read_one_hot);
  for (const std::string_view name : {"shape", "size", "rank"})
    several(name, [name](Args a) { return Tensors{read_sizes(name, a)}; });
  one("zeros", [](Args a) { return read_filled(a, 0); });
  one("ones", [](Args a) { return read_filled(a, 1); });
  one("fill", [](Args a) { return read_filled(a, std::nullopt); });
  one("range", read_range);
  one("mapcoordinates", read_map_coordinates);
  one("scaleandtranslate", read_scale_and_translate);
  one("ssim", read_ssim);
  one("ensureshape", read_ensure_shape);
  one("spacetobatchnd", read_space_to_batch);
  one("batchtospacend", read_batch_to_space);
}

const OpTable& op_table() {
  static const OpTable table;
  return table;
}

// TensorFlow's models compute with shapes, which we know while the model is read. Null for any other call.
Config shape_arithmetic(const std::string& name, const OpArguments& original) {
  OpArguments a = original;
  if (name == "shape") {
    const Tensor x = a.x();
    a.ignore("out_type");
    a.require_all_read();
    std::vector<Config> sizes;
    for (const std::int64_t size : x.shape()) sizes.push_back(size == open_dim ? Config(open_size) : Config(size));
    if (const std::optional<double> rows = rows_per_sample(x); rows && std::abs(*rows - 1) < 1e-9)
      sizes.front() = open_batch_size;
    return sizes;
  }
  const Config first = a.value(OpArguments::first);
  const auto is_open = [](const Config& size) { return size == open_size || size == open_batch_size; };
  const bool has_open = first.is_list() && std::ranges::any_of(first.as_list(), is_open);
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
  const std::string name = identify_op(function).name;
  return op_table().find(name) != nullptr || is_image_op(name);
}

std::vector<Wired> call_op(std::string_view function, OpArguments& arguments) {
  const auto [name, library] = identify_op(function);
  arguments.set_library(library);
  if (Config sizes = shape_arithmetic(name, arguments); !sizes.is_null()) {
    return {{.numbers = std::move(sizes)}};
  }
  std::vector<Wired> results;
  for (const Tensor& result : apply_saved_op(function, arguments)) {
    results.push_back(result.has_value() ? Wired{.numbers = numbers_of(result)} : Wired{.tensor = result});
  }
  return results;
}

Tensors apply_saved_op(std::string_view function, OpArguments& arguments) {
  const auto [name, library] = identify_op(function);
  arguments.set_library(library);
  const OpTable::Reader* const read = op_table().find(name);
  Tensors results = read != nullptr ? (*read)(arguments) : Tensors{apply_image_op(name, arguments)};
  arguments.require_all_read();
  return results;
}

}  // namespace tinyml::detail::keras
