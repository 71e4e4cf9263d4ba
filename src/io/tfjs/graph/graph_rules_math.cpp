// TensorFlow's elementwise ops, reductions and Fourier transform.
#include <cmath>
#include <numbers>

#include "io/op_graph/elementwise_rules.hpp"
#include "io/op_graph/empty_tensors.hpp"
#include "io/tfjs/graph/graph_def.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "support/load_budget.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

// With no axes, TensorFlow reduces nothing.
template <op_graph::Reduction Function>
Values tf_reduce(const NodeCall& call) {
  const Value& x = call.value();
  const Axes axes = op_graph::to_axes(call.integers(1));
  if (axes.empty()) return x;
  const bool keep = call.flag("keep_dims");
  const Tensor y = Function(x.stored(), x.stored_axes(axes), {.keepdims = keep}, {});
  return keep ? x.like(y) : x.like_without(y, axes);
}

Values tf_add_n(const NodeCall& call) {
  Tensor total = call.tensor();
  for (std::size_t i = 1; i < call.inputs.size(); ++i) total += call.tensor(i);
  return total;
}

Values tf_div(const NodeCall& call) {
  return broadcasting(Values{call.value(0), call.value(1)}, [](const Tensors& x) {
    return is_floating(x[0].dtype()) ? x[0] / x[1] : floor_divide(x[0], x[1]);
  });
}

// In the first version, a vector chooses among the rows.
Values tf_select(const NodeCall& call) {
  Tensor condition = call.tensor(0);
  const int rank = call.value(1).rank();
  if (call.node.type == "Select" && condition.rank() == 1 && rank > 1)
    condition = reshape(condition, Shape::filled(rank, 1).with(0, -1));
  return where(condition, call.tensor(1), call.tensor(2));
}

Values tf_top_k(const NodeCall& call) {
  const TopK top = top_k(call.tensor(), call.integer(1));
  return Values{Value(top.values), Value(top.indices)};
}

// A complex tensor is the sequence of its two parts. The transform is a product, since frames of sound are short.
Values tf_rfft(const NodeCall& call) {
  constexpr std::int64_t longest = 8192;
  const std::int64_t length = call.integer(1);
  if (length < 1 || length > longest) throw ValueError("the length must be from 1 to {}, got {}", longest, length);
  const Tensor x = slice(call.tensor(), -1, {0, length});
  const std::int64_t bins = length / 2 + 1;
  LoadBudget::spend(x.dim(-1) * bins, 2 * sizeof(float));
  std::vector<float> real;
  std::vector<float> imaginary;
  for (std::int64_t at = 0; at < x.dim(-1) * bins; ++at) {
    const double angle =
        -2 * std::numbers::pi * static_cast<double>(at / bins * (at % bins) % length) / static_cast<double>(length);
    real.push_back(static_cast<float>(std::cos(angle)));
    imaginary.push_back(static_cast<float>(std::sin(angle)));
  }
  return Value::sequence({matmul(x, tensor(real, {x.dim(-1), bins})), matmul(x, tensor(imaginary, {x.dim(-1), bins}))});
}

Values tf_complex_abs(const NodeCall& call) {
  const std::vector<Value>& parts = call.value().items();
  return sqrt(square(parts.at(0).tensor()) + square(parts.at(1).tensor()));
}

Values tf_identity(const NodeCall& call) { return call.value(); }

}  // namespace

OpRules math_rules() {
  const OpRules rules = op_graph::with_elementwise_rules<&ForeignNames::tfjs>({
      {"Selu", unary<selu>},
      {"Softsign", unary<softsign>},
      {"StopGradient", unary<stop_gradient>},
      {"AddV2", binary<add>},
      {"Mod", binary<mod>},
      {"Sum", tf_reduce<sum>, "keep_dims", ".v"},
      {"Mean", tf_reduce<mean>, "keep_dims", ".v"},
      {"Prod", tf_reduce<prod>, "keep_dims", ".v"},
      {"Max", tf_reduce<op_graph::or_infinity<max, -1>>, "keep_dims", ".v"},
      {"Min", tf_reduce<op_graph::or_infinity<min, 1>>, "keep_dims", ".v"},
      {"Any", tf_reduce<any>, "keep_dims", ".v"},
      {"All", tf_reduce<all>, "keep_dims", ".v"},
      {"ArgMax", [](Call c) -> Values { return argmax(c.tensor(), axis_at(c, 1)); }, "", ".v"},
      {"ArgMin", [](Call c) -> Values { return argmin(c.tensor(), axis_at(c, 1)); }, "", ".v"},
      {"EuclideanNorm",
       [](Call c) -> Values {
         return norm(c.tensor(), op_graph::to_axes(c.integers(1)), {.keepdims = c.flag("keep_dims")});
       },
       "keep_dims", ".v"},
      {"Cumsum",
       [](Call c) -> Values { return cumsum(c.tensor(), axis_at(c, 1), {c.flag("exclusive"), c.flag("reverse")}); },
       "exclusive reverse", ".v"},
      {"Erfc", [](Call c) -> Values { return c.value().like(1 - erf(c.value().stored())); }},
      {"Elu", [](Call c) -> Values { return c.value().like(elu(c.value().stored())); }},
      {"LeakyRelu",
       [](Call c) -> Values { return c.value().like(leaky_relu(c.value().stored(), c.real("alpha", 0.2))); }, "alpha"},
      {"ClipByValue", [](Call c) -> Values { return clip(c.tensor(0), c.tensor(1), c.tensor(2)); }, "", ".ff"},
      {"Cast",
       [](Call c) -> Values { return c.value().like(cast(c.value().stored(), read_data_type(c.text("DstT")))); },
       "DstT"},
      {"Softmax", [](Call c) -> Values { return softmax(c.tensor()); }},
      {"LogSoftmax", [](Call c) -> Values { return log_softmax(c.tensor()); }},
      {"AddN", tf_add_n},
      {"Div", tf_div},
      {"Select", tf_select},
      {"SelectV2", tf_select},
      {"TopKV2", tf_top_k, "", ".v"},
      {"RFFT", tf_rfft, "", ".v"},
      {"ComplexAbs", tf_complex_abs},
      {"Real", [](Call c) -> Values { return c.value().items().at(0); }},
      {"Imag", [](Call c) -> Values { return c.value().items().at(1); }},
      {"IdentityN", [](Call c) { return c.inputs; }},
      {"Identity", tf_identity},
      {"Snapshot", tf_identity},
      {"EnsureShape", tf_identity},
      {"PlaceholderWithDefault", tf_identity},
  });
  return keeping_sizes_open(rules, "RFFT TopKV2");
}

}  // namespace tinyml::detail::tfjs
