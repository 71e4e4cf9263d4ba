// Activation functions as an option of layers, and as a layer of their own.
// Inside namespace `layers`, `Activation` is the layer, and the enum is `tinyml::Activation`.
#pragma once
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "tinyml/layers/layer.hpp"

namespace tinyml {

/// Keras 3's activations, with their default parameters. Those that need an axis use the last.
enum class Activation : std::uint8_t {
  linear,
  celu,
  elu,
  exponential,
  gelu,
  glu,
  hard_shrink,
  hard_sigmoid,         ///< clip(x / 6 + 0.5, 0, 1)
  hard_sigmoid_keras2,  ///< clip(0.2 x + 0.5, 0, 1), which Keras 1 and 2 call "hard_sigmoid"
  hard_silu,
  hard_tanh,
  leaky_relu,  ///< With slope 0.2.
  log_sigmoid,
  log_softmax,
  mish,
  relu,
  relu6,
  selu,
  sigmoid,
  silu,
  soft_shrink,
  softmax,
  softplus,
  softsign,
  sparse_plus,
  sparse_sigmoid,
  sparsemax,
  squareplus,
  tanh,
  tanh_shrink,
  gelu_new,  ///< The approximation of gelu by tanh, which only TensorFlow.js has by name.
  hard_swish = hard_silu,
  swish = silu,
};

/// The enumerator's name, which is Keras's.
[[nodiscard]] std::string_view to_string(Activation activation);
/// The inverse of `to_string`; it also takes "swish" and "hard_swish". Throws ValueError.
[[nodiscard]] Activation parse_activation(std::string_view name);

/// Applies it. The result of a softmax or a sigmoid remembers its logits, which a cross-entropy then uses.
[[nodiscard]] Tensor activate(Activation activation, const Tensor& x, const CallSite& site = {});

/// The `activation` option of a layer: an Activation, or a layer such as `layers::LeakyReLU({...})`.
class ActivationFunction {
 public:
  ActivationFunction(Activation kind = Activation::linear) : kind_(kind) {}
  template <std::derived_from<LayerHandle> H>
  ActivationFunction(const H& layer) : layer_(layer) {}

  [[nodiscard]] Tensor operator()(const Tensor& x, const CallSite& site = {}) const {
    return layer_.defined() ? layer_(x, {}, site.location) : activate(kind_, x, site);
  }

  /// The layer, or an undefined handle for a plain Activation.
  [[nodiscard]] const LayerHandle& layer() const { return layer_; }
  /// `Activation::linear` for a layer.
  [[nodiscard]] Activation kind() const { return kind_; }
  friend bool operator==(const ActivationFunction& a, const ActivationFunction& b) = default;

 private:
  Activation kind_ = Activation::linear;
  LayerHandle layer_;
};

template <>
struct OptionCodec<Activation> {
  static Config write(Activation activation) { return to_string(activation); }
  static Activation read(const Config& config);
};

template <>
struct OptionCodec<ActivationFunction> {
  static Config write(const ActivationFunction& activation);
  static ActivationFunction read(const Config& config);
  static ActivationFunction clone(const ActivationFunction& activation);
};

namespace layers {

struct ActivationOptions {
  ActivationFunction activation{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("activation", activation); }
};

/// Applies an activation function: `layers::Activation({Activation::relu})`.
class ActivationLayer final : public Layer {
 public:
  using Options = ActivationOptions;
  explicit ActivationLayer(Options options)
      : Layer("activation", options.name, options.trainable), options_(std::move(options)) {
    set_supports_masking(true);
  }

  [[nodiscard]] const Options& options() const { return options_; }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return options_.activation(x); }

  Options options_;
};
using Activation = Handle<ActivationLayer>;

}  // namespace layers
}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Activation> : tinyml::detail::ToStringFormatter<tinyml::Activation> {};
