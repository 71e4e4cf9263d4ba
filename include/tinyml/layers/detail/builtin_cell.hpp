// What the built-in cells share: a kernel, a recurrent kernel, a bias, dropout, and most of their options.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/cell.hpp"
#include "tinyml/ops/recurrent.hpp"

namespace tinyml::detail {

struct CellSettings {
  std::int64_t units = 0;
  ActivationFunction activation{};
  ActivationFunction recurrent_activation{};
  bool use_bias = true;
  Initializer kernel_initializer{};
  Initializer recurrent_initializer{};
  Initializer bias_initializer{};
  bool unit_forget_bias = false;
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  std::optional<std::int64_t> seed{};
};

/// Copies the options of a cell from one struct to another: a layer's, a cell's, or CellSettings.
template <typename To, typename From>
[[nodiscard]] To copy_cell_options(const From& from) {
  To to;
  if constexpr (requires { to.units = from.units; }) to.units = from.units;
  if constexpr (requires { to.units = from.filters; }) to.units = from.filters;
  if constexpr (requires { to.recurrent_activation = from.recurrent_activation; }) {
    to.recurrent_activation = from.recurrent_activation;
  }
  if constexpr (requires { to.unit_forget_bias = from.unit_forget_bias; }) to.unit_forget_bias = from.unit_forget_bias;
  if constexpr (requires { to.reset_after = from.reset_after; }) to.reset_after = from.reset_after;
  to.activation = from.activation;
  to.use_bias = from.use_bias;
  to.kernel_initializer = from.kernel_initializer;
  to.recurrent_initializer = from.recurrent_initializer;
  to.bias_initializer = from.bias_initializer;
  to.kernel_regularizer = from.kernel_regularizer;
  to.recurrent_regularizer = from.recurrent_regularizer;
  to.bias_regularizer = from.bias_regularizer;
  to.kernel_constraint = from.kernel_constraint;
  to.recurrent_constraint = from.recurrent_constraint;
  to.bias_constraint = from.bias_constraint;
  to.dropout = from.dropout;
  to.recurrent_dropout = from.recurrent_dropout;
  to.seed = from.seed;
  return to;
}

template <typename Options>
void describe_cell(OptionVisitor& option, Options& options) {
  if constexpr (requires { options.units; }) option("units", options.units);
  option("activation", options.activation);
  if constexpr (requires { options.recurrent_activation; })
    option("recurrent_activation", options.recurrent_activation);
  option("use_bias", options.use_bias);
  option("kernel_initializer", options.kernel_initializer);
  option("recurrent_initializer", options.recurrent_initializer);
  option("bias_initializer", options.bias_initializer);
  if constexpr (requires { options.unit_forget_bias; }) option("unit_forget_bias", options.unit_forget_bias);
  option("kernel_regularizer", options.kernel_regularizer);
  option("recurrent_regularizer", options.recurrent_regularizer);
  option("bias_regularizer", options.bias_regularizer);
  option("kernel_constraint", options.kernel_constraint);
  option("recurrent_constraint", options.recurrent_constraint);
  option("bias_constraint", options.bias_constraint);
  option("dropout", options.dropout);
  option("recurrent_dropout", options.recurrent_dropout);
  if constexpr (requires { options.reset_after; }) option("reset_after", options.reset_after);
  if (!option.writing() || options.seed) option("seed", options.seed);
  option.ignored("implementation");
}

class BuiltinCell : public RNNCell {
 public:
  /// [..., inputs, gates * units]
  [[nodiscard]] const Variable& kernel() const { return kernel_; }
  /// [..., units, gates * units]
  [[nodiscard]] const Variable& recurrent_kernel() const { return recurrent_kernel_; }
  /// Undefined without `use_bias`.
  [[nodiscard]] const Variable& bias() const { return bias_; }

  [[nodiscard]] Shapes state_shapes(const Shape& input) const override;
  /// The fused op where it has the activations, and otherwise a scan. A row keeps its dropout masks for all steps.
  [[nodiscard]] CellResult run_sequence(const Tensor& x, TensorSpan state, const SequenceWalk& walk,
                                        const CallContext& context) override;

  /// Runs this cell forward and `other` in reverse as one op, and joins their outputs. None if they differ too much.
  [[nodiscard]] std::optional<CellResult> run_both_ways(Internal /*only*/, BuiltinCell& other, const Tensor& x,
                                                        TensorSpan state, const SequenceWalk& walk,
                                                        const CallContext& context);

 protected:
  template <typename Options>
  BuiltinCell(std::string_view kind, CellKind form, const Options& options)
      : BuiltinCell(kind, options.name, options.trainable, form, copy_cell_options<CellSettings>(options)) {}

  /// One step. `x` has had its dropout, and `fed` is h after the recurrent dropout.
  [[nodiscard]] virtual CellResult advance(const Tensor& x, const Tensor& fed, TensorSpan state) const = 0;

  /// Makes the weights of a cell whose kernels have these leading axes.
  void add_weights(const Shape& window, std::int64_t inputs);
  [[nodiscard]] Tensor with_bias(const Tensor& sums) const;
  [[nodiscard]] Tensor activate(const Tensor& sums) const { return settings_.activation(sums); }
  [[nodiscard]] Tensor gate(const Tensor& sums) const { return settings_.recurrent_activation(sums); }

 private:
  BuiltinCell(std::string_view kind, std::string_view name, bool trainable, CellKind form, CellSettings settings);

  void build(const Shape& input) override;
  [[nodiscard]] CellResult call_step(const Tensor& x, TensorSpan state, const CallContext& context) const final;

  /// Zeros and `1 / (1 - rate)`; undefined when nothing is dropped.
  [[nodiscard]] Tensor dropout_mask(const Shape& shape, double rate, const CallContext& context) const;
  [[nodiscard]] std::optional<RecurrentOptions> fused_options(const Tensor& x, const SequenceWalk& walk) const;
  [[nodiscard]] RecurrentDirection direction(const Shape& input, TensorSpan state, bool reverse,
                                             const CallContext& context) const;

  CellKind form_;
  CellSettings settings_;
  std::optional<SeedGenerator> seeds_;
  Variable kernel_;
  Variable recurrent_kernel_;
  Variable bias_;
};

}  // namespace tinyml::detail
