// LSTM, GRU and RNN. They run on the fused op; with options that it lacks, such as peepholes, step by step.
#include <algorithm>
#include <cmath>

#include "io/onnx/rules/rules.hpp"
#include "io/streams/byte_stream.hpp"
#include "support/ascii.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/ops/recurrent.hpp"

namespace tinyml::detail::onnx {
namespace {

struct GateFunction {
  std::string name{};  ///< In lower case.
  double alpha = 0;
  double beta = 0;

  [[nodiscard]] std::optional<GateActivation> fused() const {
    if (name == "sigmoid") return GateActivation::sigmoid;
    if (name == "tanh") return GateActivation::tanh;
    if (name == "relu") return GateActivation::relu;
    if (name == "softsign") return GateActivation::softsign;
    if (name == "affine" && alpha == 1 && beta == 0) return GateActivation::linear;
    if (name == "hardsigmoid" && beta == 0.5 && std::abs(5 * alpha - 1) < 1e-7)
      return GateActivation::hard_sigmoid_keras2;
    if (name == "hardsigmoid" && beta == 0.5 && std::abs(6 * alpha - 1) < 1e-7) return GateActivation::hard_sigmoid;
    return std::nullopt;
  }

  [[nodiscard]] Tensor operator()(const Tensor& x) const {
    if (name == "sigmoid") return sigmoid(x);
    if (name == "tanh") return tanh(x);
    if (name == "relu") return relu(x);
    if (name == "softsign") return softsign(x);
    if (name == "softplus") return softplus(x);
    if (name == "affine") return x * alpha + beta;
    if (name == "hardsigmoid") return clip(x * alpha + beta, 0, 1);
    if (name == "scaledtanh") return tanh(x * beta) * alpha;
    if (name == "leakyrelu") return leaky_relu(x, alpha);
    if (name == "thresholdedrelu") return threshold(x, alpha, 0);
    if (name == "elu") return elu(x, alpha);
    throw ValueError("there is no activation '{}'", excerpt(name));
  }

  friend bool operator==(const GateFunction&, const GateFunction&) = default;
};

/// Those of all directions. Each takes the next alpha and beta, if it has any.
std::vector<GateFunction> gate_functions(const NodeCall& call, const Names& defaults, std::int64_t directions) {
  Names names;
  for (std::int64_t d = 0; d < directions; ++d) names.insert(names.end(), defaults.begin(), defaults.end());
  if (call.has("activations"))
    names = transformed(call.node.attributes.at("activations").as_list(), &Config::as_string);
  std::vector<double> alphas = call.reals("activation_alpha");
  std::vector<double> betas = call.reals("activation_beta");
  const auto next = [](std::vector<double>& numbers, double otherwise) {
    if (numbers.empty()) return otherwise;
    const double first = numbers.front();
    numbers.erase(numbers.begin());
    return first;
  };
  std::vector<GateFunction> functions;
  for (const std::string& given : names) {
    const std::string name = lower_cased(given);
    GateFunction& f = functions.emplace_back(GateFunction{name});
    if (name == "hardsigmoid") f = {name, next(alphas, 0.2), next(betas, 0.5)};
    if (name == "affine" || name == "scaledtanh") f = {name, next(alphas, 1), next(betas, name == "affine" ? 0 : 1)};
    if (name == "leakyrelu" || name == "thresholdedrelu" || name == "elu")
      f.alpha = next(alphas, name == "leakyrelu" ? 0.01 : 1);
  }
  return functions;
}

class RecurrentNode {
 public:
  explicit RecurrentNode(const NodeCall& call)
      : call_(call),
        batch_first_(call.flag("layout")),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})) {
    Names defaults{"Tanh"};
    if (call.node.type == "GRU") {
      cell_ = call.flag("linear_before_reset") ? CellKind::gru : CellKind::gru_reset_before;
      gate_order_ = {0, 1, 2};
      defaults = {"Sigmoid", "Tanh"};
    } else if (call.node.type == "LSTM") {
      cell_ = CellKind::lstm;
      gate_order_ = {0, 2, 3, 1};  // ONNX has i, o, f, c.
      defaults = {"Sigmoid", "Tanh", "Tanh"};
    }
    functions_ = gate_functions(call, defaults, directions());
    per_direction_ = defaults.size();
    x_ = batch_major(call.value());
    if (call.has(4)) mask_ = sequence_mask(call.tensor(4), x_.dim(1));
  }

  [[nodiscard]] Values run() const {
    std::vector<RecurrentDirection> sides;
    for (std::int64_t d = 0; d < directions(); ++d) sides.push_back(operands(d));
    const std::optional<RecurrentOptions> options = fused_options();
    RecurrentResult result = options ? recurrent(x_, sides, *options) : stepwise(sides);
    if (mask_.defined() && (call_.has(5) || call_.has(6))) {
      // A row without steps ends in zeros, not in its initial state.
      for (Tensor& state : result.state) state = where(expand_dims(call_.tensor(4), 1) > 0, state, 0);
    }

    Values outputs(1);
    if (call_.wants(0))
      outputs[0] = Value(unflatten(result.output, 2, {directions(), -1}))
                       .transposed(batch_first_ ? Axes{0, 1, 2, 3} : Axes{1, 2, 0, 3});
    const std::size_t states = cell_ == CellKind::lstm ? 2 : 1;
    for (std::size_t i = 0; i < states; ++i) {
      const int axis = batch_first_ ? 1 : 0;
      outputs.emplace_back(sides.size() == 1 ? expand_dims(result.state[i], axis)
                                             : stack({result.state[i], result.state[states + i]}, axis));
    }
    return outputs;
  }

 private:
  [[nodiscard]] std::int64_t directions() const { return direction_ == "bidirectional" ? 2 : 1; }
  [[nodiscard]] Tensor batch_major(const Value& x) const {
    return x.transposed(batch_first_ ? Axes{0, 1, 2} : Axes{1, 0, 2}).tensor();
  }
  [[nodiscard]] const GateFunction& function(std::size_t direction, std::size_t index) const {
    return functions_.at(direction * per_direction_ + std::min(index, per_direction_ - 1));
  }

  /// [gates * units, ...] with the gates in the fused op's order.
  [[nodiscard]] Tensor reordered(const Tensor& x) const {
    return cell_ == CellKind::lstm ? flatten(take(unflatten(x, 0, {4, -1}), tensor(gate_order_), 0), 0, 1) : x;
  }

  [[nodiscard]] RecurrentDirection operands(std::int64_t d) const {
    RecurrentDirection side{.kernel = transpose(reordered(call_.tensor(1)[d])),
                            .recurrent_kernel = transpose(reordered(call_.tensor(2)[d])),
                            .reverse = d == 1 || direction_ == "reverse"};
    if (call_.has(3)) {
      const Tensor biases = reshape(call_.tensor(3)[d], {2, -1});
      side.bias = cell_ == CellKind::gru ? biases : reordered(biases[0] + biases[1]);
    }
    for (std::size_t input = 5; input < (cell_ == CellKind::lstm ? 7 : 6) && (call_.has(5) || call_.has(6)); ++input) {
      side.initial_state.push_back(call_.has(input) ? take(call_.tensor(input), d, batch_first_ ? 1 : 0)
                                                    : zero_state());
    }
    return side;
  }

  [[nodiscard]] Tensor zero_state() const {
    return sized_broadcast(zeros({}, x_.dtype()), {x_.dim(0), call_.value(2).dim(-1)});
  }

  [[nodiscard]] std::optional<RecurrentOptions> fused_options() const {
    const GateFunction& gate = function(0, 0);
    const GateFunction& candidate = function(0, 1);
    bool fits = !call_.has("clip") && !call_.flag("input_forget") && !call_.has(7) && gate.fused() && candidate.fused();
    for (std::size_t d = 0; d < static_cast<std::size_t>(directions()); ++d)
      fits = fits && function(d, 0) == gate && function(d, 1) == candidate && function(d, 2) == candidate;
    if (!fits) return std::nullopt;
    return RecurrentOptions{cell_, *candidate.fused(), *gate.fused(), call_.wants(0), mask_, mask_.defined()};
  }

  [[nodiscard]] Tensors step(std::size_t d, const RecurrentDirection& side, const Tensor& projected,
                             const Tensors& state) const {
    const double bound = call_.real("clip", 0);
    const auto activate = [&](std::size_t index, const Tensor& x) {
      return function(d, index)(bound > 0 ? clip(x, -bound, bound) : x);
    };
    const Tensor& h = state[0];
    Tensor fed_back = matmul(h, side.recurrent_kernel);
    if (cell_ == CellKind::gru && side.bias.defined()) fed_back += side.bias[1];
    const Tensors sums = split(projected + fed_back, std::ssize(gate_order_), 1);
    if (cell_ == CellKind::simple) return {activate(0, sums[0])};
    if (cell_ == CellKind::lstm) {
      const auto peeping = [&](const Tensor& x, std::int64_t gate, const Tensor& c) {
        return call_.has(7) ? x + reshape(call_.tensor(7)[static_cast<std::int64_t>(d)], {3, -1})[gate] * c : x;
      };
      const Tensor input = activate(0, peeping(sums[0], 0, state[1]));
      const Tensor c =
          (call_.flag("input_forget") ? 1 - input : activate(0, peeping(sums[1], 2, state[1]))) * state[1] +
          input * activate(1, sums[2]);
      return {activate(0, peeping(sums[3], 1, c)) * function(d, 2)(c), c};
    }
    const auto third = [&](const Tensor& x) { return slice(x, 1, {.start = 2 * h.dim(1)}); };
    const Tensor update = activate(0, sums[0]);
    const Tensor reset = activate(0, sums[1]);
    const Tensor candidate =
        activate(1, third(projected) + (cell_ == CellKind::gru ? reset * third(fed_back)
                                                               : matmul(reset * h, third(side.recurrent_kernel))));
    return {update * h + (1 - update) * candidate};
  }

  [[nodiscard]] RecurrentResult stepwise(const std::vector<RecurrentDirection>& sides) const {
    pin_size(x_.dim(1));
    RecurrentResult result;
    Tensors halves;
    for (const RecurrentDirection& side : sides) {
      Tensor projected = matmul(x_, side.kernel);
      if (side.bias.defined()) projected += cell_ == CellKind::gru ? side.bias[0] : side.bias;
      Tensors state = side.initial_state;
      state.resize(cell_ == CellKind::lstm ? 2 : 1, zero_state());
      Tensors outputs;
      for (std::int64_t taken = 0; taken < x_.dim(1); ++taken) {
        const std::int64_t t = side.reverse ? x_.dim(1) - 1 - taken : taken;
        const Tensors next = step(halves.size(), side, take(projected, t, 1), state);
        const Tensor active = mask_.defined() ? slice(mask_, 1, {t, t + 1}) : scalar(true);
        for (std::size_t i = 0; i < state.size(); ++i) state[i] = where(active, next[i], state[i]);
        outputs.push_back(where(active, next[0], 0));
      }
      if (side.reverse) std::ranges::reverse(outputs);
      halves.push_back(stack(outputs, 1));
      result.state.insert(result.state.end(), state.begin(), state.end());
    }
    result.output = concatenate(halves, 2);
    return result;
  }

  const NodeCall& call_;
  bool batch_first_;
  std::string direction_;
  CellKind cell_ = CellKind::simple;
  Integers gate_order_{0};
  std::vector<GateFunction> functions_;
  std::size_t per_direction_ = 1;
  Tensor x_;  ///< [batch, steps, features]
  Tensor mask_;
};

Values lower_recurrent(const NodeCall& call) { return RecurrentNode(call).run(); }

}  // namespace

OpRules recurrent_rules() {
  const OpRules rules{
      {"GRU", lower_recurrent,
       "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset", "....f"},
      {"LSTM", lower_recurrent,
       "activation_alpha activation_beta activations clip direction hidden_size layout input_forget", "....f"},
      {"RNN", lower_recurrent, "activation_alpha activation_beta activations clip direction hidden_size layout",
       "....f"},
  };
  return keeping_sizes_open(rules);
}

}  // namespace tinyml::detail::onnx
