// The built-in cells. These formulas are what a single step runs; over a sequence, the fused op computes the same.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/detail/builtin_cell.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

struct SimpleRNNCellOptions {
  std::int64_t units = 0;
  ActivationFunction activation = tinyml::Activation::tanh;
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer recurrent_initializer = initializers::Orthogonal{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { detail::describe_cell(option, *this); }
};

/// x [batch, inputs] and h [batch, units] -> the next h.
class SimpleRNNCellLayer final : public detail::BuiltinCell {
 public:
  using Options = SimpleRNNCellOptions;
  explicit SimpleRNNCellLayer(const Options& options) : BuiltinCell("simple_rnn_cell", CellKind::simple, options) {}

 private:
  CellResult advance(const Tensor& x, const Tensor& fed, TensorSpan /*state*/) const override {
    const Tensor h = activate(with_bias(matmul(x, kernel())) + matmul(fed, recurrent_kernel()));
    return {h, {h}};
  }
};
using SimpleRNNCell = Handle<SimpleRNNCellLayer>;

struct GRUCellOptions {
  std::int64_t units = 0;
  ActivationFunction activation = tinyml::Activation::tanh;
  ActivationFunction recurrent_activation = tinyml::Activation::sigmoid;
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer recurrent_initializer = initializers::Orthogonal{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  bool reset_after = true;  ///< The reset gate comes after the recurrent product, which has a bias of its own.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { detail::describe_cell(option, *this); }
};

/// The gated recurrent unit, whose state is h. The columns are the update gate, the reset gate and the candidate.
class GRUCellLayer final : public detail::BuiltinCell {
 public:
  using Options = GRUCellOptions;
  explicit GRUCellLayer(const Options& options)
      : BuiltinCell("gru_cell", options.reset_after ? CellKind::gru : CellKind::gru_reset_before, options),
        reset_after_(options.reset_after) {}

 private:
  CellResult advance(const Tensor& x, const Tensor& fed, TensorSpan state) const override {
    const auto biased = [&](const Tensor& sums, int row) {
      if (!reset_after_) return with_bias(sums);
      return bias().defined() ? sums + bias().value()[row] : sums;
    };
    const Tensors from_x = split(biased(matmul(x, kernel()), 0), 3, 1);
    const Tensors weights = split(recurrent_kernel(), {2 * fed.dim(1)}, 1);
    const Tensors from_h =
        reset_after_ ? split(biased(matmul(fed, recurrent_kernel()), 1), 3, 1) : split(matmul(fed, weights[0]), 2, 1);
    const Tensor update = gate(from_x[0] + from_h[0]);
    const Tensor reset = gate(from_x[1] + from_h[1]);
    const Tensor candidate = activate(from_x[2] + (reset_after_ ? reset * from_h[2] : matmul(reset * fed, weights[1])));
    const Tensor h = update * state[0] + (1 - update) * candidate;
    return {h, {h}};
  }

  bool reset_after_;
};
using GRUCell = Handle<GRUCellLayer>;

struct LSTMCellOptions {
  std::int64_t units = 0;
  ActivationFunction activation = tinyml::Activation::tanh;
  ActivationFunction recurrent_activation = tinyml::Activation::sigmoid;
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer recurrent_initializer = initializers::Orthogonal{};
  Initializer bias_initializer = initializers::Zeros{};
  bool unit_forget_bias = true;  ///< The forget gate's bias starts at 1.
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { detail::describe_cell(option, *this); }
};

/// Long short-term memory, whose state is h and c. The columns are the input gate, the forget gate, the candidate and
/// the output gate.
class LSTMCellLayer final : public detail::BuiltinCell {
 public:
  using Options = LSTMCellOptions;
  explicit LSTMCellLayer(const Options& options) : BuiltinCell("lstm_cell", CellKind::lstm, options) {}

 private:
  CellResult advance(const Tensor& x, const Tensor& fed, TensorSpan state) const override {
    const Tensors sums = split(with_bias(matmul(x, kernel())) + matmul(fed, recurrent_kernel()), 4, 1);
    const Tensor c = gate(sums[1]) * state[1] + gate(sums[0]) * activate(sums[2]);
    const Tensor h = gate(sums[3]) * activate(c);
    return {h, {h, c}};
  }
};
using LSTMCell = Handle<LSTMCellLayer>;

}  // namespace tinyml::layers
