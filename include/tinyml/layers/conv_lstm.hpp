// LSTMs whose products are convolutions, over 1 to 3 spatial axes.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/layers/recurrent.hpp"
#include "tinyml/ops/convolution.hpp"

namespace tinyml::layers {

struct ConvLSTMOptions {
  std::int64_t filters = 0;
  Sizes kernel_size{};
  Sizes strides = 1;
  Padding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  Sizes dilation_rate = 1;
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
    detail::describe_conv_window(option, *this);
    detail::describe_cell(option, *this);
    detail::describe_sequence(option, *this);
  }
};

/// The cell of a ConvLSTM layer, whose options it takes. The strides, padding and dilation are those of the input's
/// convolution; that of h keeps its size.
class ConvLSTMCellLayer : public detail::BuiltinCell {
 public:
  using Options = ConvLSTMOptions;
  ConvLSTMCellLayer(const Options& options, int rank);

  [[nodiscard]] Shapes state_shapes(const Shape& input) const override;

 private:
  void build(const Shape& input) override {
    require_rank(input, axes_.rank + 2);
    for (int i = 0; i < axes_.rank; ++i) require_axis(input, axes_[i]);
    add_weights(options_.kernel_size, require_axis(input, axes_.channels()));
  }

  CellResult advance(const Tensor& x, const Tensor& fed, TensorSpan state) const override {
    const Tensor from_x = axes_.with_channels_last(x, dtype(), [&](const Tensor& input) {
      return with_bias(conv(input, kernel(), {options_.strides, options_.padding, options_.dilation_rate}));
    });
    const Tensor from_h = axes_.with_channels_last(
        fed, dtype(), [&](const Tensor& h) { return conv(h, recurrent_kernel(), {.padding = Padding::same}); });
    const Tensors sums = split(from_x + from_h, 4, axes_.channels());
    const Tensor c = gate(sums[1]) * state[1] + gate(sums[0]) * activate(sums[2]);
    const Tensor h = gate(sums[3]) * activate(c);
    return {h, {h, c}};
  }

  Options options_;
  detail::SpatialAxes axes_;
};

/// [batch, steps, spatial..., channels] -> [batch, spatial'..., filters], or one such for each step.
template <int Rank>
class ConvLSTMLayer final : public RecurrentLayer {
 public:
  using Options = ConvLSTMOptions;
  explicit ConvLSTMLayer(const Options& options)
      : RecurrentLayer(fmt::format("conv_lstm{}d", Rank), options,
                       make<detail::Member<ConvLSTMCellLayer, Rank>>(options)) {}
};
using ConvLSTM1D = Handle<ConvLSTMLayer<1>>;
using ConvLSTM2D = Handle<ConvLSTMLayer<2>>;
using ConvLSTM3D = Handle<ConvLSTMLayer<3>>;

}  // namespace tinyml::layers
