// Activations by name.
#include "tinyml/layers/activation.hpp"

#include <fmt/ranges.h>

#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {
namespace {

constexpr std::array<std::string_view, 31> activation_names{"linear",      "celu",           "elu",
                                                            "exponential", "gelu",           "glu",
                                                            "hard_shrink", "hard_sigmoid",   "hard_sigmoid_keras2",
                                                            "hard_silu",   "hard_tanh",      "leaky_relu",
                                                            "log_sigmoid", "log_softmax",    "mish",
                                                            "relu",        "relu6",          "selu",
                                                            "sigmoid",     "silu",           "soft_shrink",
                                                            "softmax",     "softplus",       "softsign",
                                                            "sparse_plus", "sparse_sigmoid", "sparsemax",
                                                            "squareplus",  "tanh",           "tanh_shrink",
                                                            "gelu_new"};
static_assert(activation_names.size() == static_cast<std::size_t>(Activation::gelu_new) + 1);

Tensor with_logits(const Tensor& probabilities, const Tensor& logits, detail::Squashing squashing) {
  return detail::annotate(probabilities, {.logits = logits, .squashing = squashing});
}

}  // namespace

std::string_view to_string(Activation activation) { return activation_names.at(static_cast<std::size_t>(activation)); }

Activation parse_activation(std::string_view name) {
  if (name == "swish") return Activation::swish;
  if (name == "hard_swish") return Activation::hard_swish;
  for (std::size_t i = 0; i < activation_names.size(); ++i) {
    if (activation_names[i] == name) return static_cast<Activation>(i);
  }
  throw ValueError("unknown activation '{}'; there are {}", name, fmt::join(activation_names, ", "));
}

Tensor activate(Activation activation, const Tensor& x, const CallSite& site) {
  // As a layer, it keeps its logits when the model runs; a raw op in a functional model would not.
  if ((activation == Activation::softmax || activation == Activation::sigmoid) && is_symbolic(x)) {
    return layers::Activation({.activation = activation, .name = std::string(site.name)})(x, {}, site.location);
  }
  switch (activation) {
    case Activation::linear: break;
    case Activation::celu: return celu(x, 1, site);
    case Activation::elu: return elu(x, 1, site);
    case Activation::exponential: return exp(x, site);
    case Activation::gelu: return gelu(x, false, site);
    case Activation::gelu_new: return gelu(x, true, site);
    case Activation::glu: return glu(x, -1, site);
    case Activation::hard_shrink: return hard_shrink(x, 0.5, site);
    case Activation::hard_sigmoid: return hard_sigmoid(x, site);
    case Activation::hard_sigmoid_keras2:
      return clip(add(multiply(x, 0.2, site.unnamed()), 0.5, site.unnamed()), 0, 1, site);
    case Activation::hard_silu: return hard_silu(x, site);
    case Activation::hard_tanh: return hard_tanh(x, site);
    case Activation::leaky_relu: return leaky_relu(x, 0.2, site);
    case Activation::log_sigmoid: return log_sigmoid(x, site);
    case Activation::log_softmax: return log_softmax(x, -1, site);
    case Activation::mish: return mish(x, site);
    case Activation::relu: return relu(x, site);
    case Activation::relu6: return relu6(x, site);
    case Activation::selu: return selu(x, site);
    case Activation::sigmoid: return with_logits(sigmoid(x, site), x, detail::Squashing::sigmoid);
    case Activation::silu: return silu(x, site);
    case Activation::soft_shrink: return soft_shrink(x, 0.5, site);
    case Activation::softmax: return with_logits(softmax(x, -1, site), x, detail::Squashing::softmax);
    case Activation::softplus: return softplus(x, site);
    case Activation::softsign: return softsign(x, site);
    case Activation::sparse_plus: return sparse_plus(x, site);
    case Activation::sparse_sigmoid: return sparse_sigmoid(x, site);
    case Activation::sparsemax: return sparsemax(x, -1, site);
    case Activation::squareplus: return squareplus(x, 4, site);
    case Activation::tanh: return tanh(x, site);
    case Activation::tanh_shrink: return tanh_shrink(x, site);
  }
  return x;
}

Activation OptionCodec<Activation>::read(const Config& config) {
  if (config.is_null()) return Activation::linear;
  // Keras serializes a function that it does not know by name as an object.
  const Config* class_name = config.find("class_name");
  const bool function = class_name != nullptr && *class_name == "function";
  return parse_activation((function ? config.at("config") : config).as_string());
}

Config OptionCodec<ActivationFunction>::write(const ActivationFunction& activation) {
  return activation.layer().defined() ? OptionCodec<LayerHandle>::write(activation.layer())
                                      : Config(to_string(activation.kind()));
}

ActivationFunction OptionCodec<ActivationFunction>::read(const Config& config) {
  const Config* options = config.find("config");
  if (options != nullptr && options->is_object()) return OptionCodec<LayerHandle>::read(config);
  return OptionCodec<Activation>::read(config);
}

ActivationFunction OptionCodec<ActivationFunction>::clone(const ActivationFunction& activation) {
  return activation.layer().defined() ? ActivationFunction(activation.layer().clone()) : activation;
}

}  // namespace tinyml
