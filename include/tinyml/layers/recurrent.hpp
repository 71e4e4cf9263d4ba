// Layers that run a cell over a sequence.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tinyml/layers/cells.hpp"

namespace tinyml {
namespace detail {

template <typename Options>
void describe_sequence(OptionVisitor& option, Options& options) {
  option("return_sequences", options.return_sequences);
  option("return_state", options.return_state);
  option("go_backwards", options.go_backwards);
  option("stateful", options.stateful);
  option("zero_output_for_mask", options.zero_output_for_mask);
  option.ignored("unroll");
  option.ignored("use_cudnn");
  option.assumed("time_major", false);
}

template <typename CellOptions, typename Options>
[[nodiscard]] CellOptions own_cell_options(const Options& options, std::string_view name) {
  CellOptions result = copy_cell_options<CellOptions>(options);
  result.name = name;
  return result;
}

}  // namespace detail

namespace layers {

class BidirectionalLayer;

struct SequenceOptions {
  bool return_sequences = false;      ///< The output of every step, rather than of the last.
  bool return_state = false;          ///< The final states follow the output; call the layer with `call_all`.
  bool go_backwards = false;          ///< Reads the steps from the last to the first, and returns them in that order.
  bool stateful = false;              ///< A call starts where the last one ended. The batch size must be fixed.
  bool zero_output_for_mask = false;  ///< A masked step gives zeros, rather than the output before it.
};

/// [batch, steps, ...] -> [batch, output...], or with `return_sequences`, [batch, steps, output...]. It skips the steps
/// that the input's mask leaves out. A call may have these named tensors:
///
///     lstm(x, {.tensors = {{"initial_state", {h, c}}, {"lengths", {lengths}}}})
///
/// `lengths` [batch] masks each row from that step on. The initial states may also follow `x` as further inputs.
class RecurrentLayer : public Layer {
 public:
  [[nodiscard]] const Cell& cell() const { return cell_; }
  [[nodiscard]] const SequenceOptions& sequence_options() const { return sequence_; }

  /// Those of a built layer that is stateful, which may be read and assigned; otherwise none.
  [[nodiscard]] const Variables& states() const { return states_; }
  /// Puts them back to the cell's initial state.
  void reset_state() const;

  [[nodiscard]] Config config() const override;

 protected:
  template <typename Options>
  RecurrentLayer(std::string_view kind, const Options& options, const Cell& cell)
      : Layer(kind, options.name, options.trainable),
        sequence_{options.return_sequences, options.return_state, options.go_backwards, options.stateful,
                  options.zero_output_for_mask} {
    require_option(cell.defined(), "cell", "a cell", {});
    cell_ = track("cell", cell);
    if constexpr (requires { options.activity_regularizer; }) set_activity_regularizer(options.activity_regularizer);
  }

 private:
  friend class BidirectionalLayer;

  void build_all(const Shapes& inputs) override;
  [[nodiscard]] Tensors call_all(TensorSpan inputs, const CallContext& context) const override;
  [[nodiscard]] LayerHandle remake(detail::Internal /*only*/) const override;

  SequenceOptions sequence_;
  Cell cell_;
  Variables states_;
};

struct RNNOptions {
  Cell cell{};
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  bool zero_output_for_mask = false;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("cell", cell);
    detail::describe_sequence(option, *this);
  }
};

/// Runs any cell: a built-in one, StackedRNNCells, or a class of one's own.
class RNNLayer final : public RecurrentLayer {
 public:
  using Options = RNNOptions;
  explicit RNNLayer(const Options& options) : RecurrentLayer("rnn", options, options.cell) {}
};
using RNN = Handle<RNNLayer>;

struct SimpleRNNOptions {
  std::int64_t units = 0;
  ActivationFunction activation = tinyml::Activation::tanh;
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer recurrent_initializer = initializers::Orthogonal{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  std::optional<std::int64_t> seed{};
  bool zero_output_for_mask = false;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    detail::describe_cell(option, *this);
    detail::describe_sequence(option, *this);
  }
};

/// An RNN of a SimpleRNNCell.
class SimpleRNNLayer final : public RecurrentLayer {
 public:
  using Options = SimpleRNNOptions;
  explicit SimpleRNNLayer(const Options& options)
      : RecurrentLayer("simple_rnn", options,
                       SimpleRNNCell(detail::own_cell_options<SimpleRNNCellOptions>(options, "simple_rnn_cell"))) {}
};
using SimpleRNN = Handle<SimpleRNNLayer>;

struct GRUOptions {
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
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  std::optional<std::int64_t> seed{};
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  bool reset_after = true;
  bool zero_output_for_mask = false;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    detail::describe_cell(option, *this);
    detail::describe_sequence(option, *this);
  }
};

/// An RNN of a GRUCell.
class GRULayer final : public RecurrentLayer {
 public:
  using Options = GRUOptions;
  explicit GRULayer(const Options& options)
      : RecurrentLayer("gru", options, GRUCell(detail::own_cell_options<GRUCellOptions>(options, "gru_cell"))) {}
};
using GRU = Handle<GRULayer>;

struct LSTMOptions {
  std::int64_t units = 0;
  ActivationFunction activation = tinyml::Activation::tanh;
  ActivationFunction recurrent_activation = tinyml::Activation::sigmoid;
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer recurrent_initializer = initializers::Orthogonal{};
  Initializer bias_initializer = initializers::Zeros{};
  bool unit_forget_bias = true;
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;
  double recurrent_dropout = 0;
  std::optional<std::int64_t> seed{};
  bool return_sequences = false;
  bool return_state = false;
  bool go_backwards = false;
  bool stateful = false;
  bool zero_output_for_mask = false;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    detail::describe_cell(option, *this);
    detail::describe_sequence(option, *this);
  }
};

/// An RNN of an LSTMCell.
class LSTMLayer final : public RecurrentLayer {
 public:
  using Options = LSTMOptions;
  explicit LSTMLayer(const Options& options)
      : RecurrentLayer("lstm", options, LSTMCell(detail::own_cell_options<LSTMCellOptions>(options, "lstm_cell"))) {}
};
using LSTM = Handle<LSTMLayer>;

}  // namespace layers

/// Resets each stateful recurrent layer in a model or a layer, at any depth.
void reset_state(const LayerHandle& layer);

}  // namespace tinyml
