// Sequential: a model whose layers each feed the next.
#pragma once
#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "tinyml/model/model.hpp"

namespace tinyml {

namespace detail {

/// What a Sequential handle points to.
class LayerStack;

}  // namespace detail

struct SequentialOptions {
  std::vector<LayerHandle> layers{};
  Tensor input{};  ///< An Input. Without one, the model is built by `build` or by the first data that it gets.
  std::string name{};
  bool trainable = true;  ///< False freezes every layer; true leaves each as it is.
};

///     Sequential model(Input({.shape = {784}}),
///                      layers::Dense({.units = 128, .activation = Activation::relu}),
///                      layers::Dense({.units = 10, .activation = Activation::softmax}));
class Sequential : public Model {
 public:
  /// No layers yet.
  Sequential() : Sequential(SequentialOptions{}) {}
  explicit Sequential(const SequentialOptions& options);
  template <std::derived_from<LayerHandle>... Layers>
  explicit Sequential(const Tensor& input, const Layers&... layers)
      : Sequential(SequentialOptions{.layers = {LayerHandle(layers)...}, .input = input}) {}
  /// Without an Input. One Sequential alone makes a copy of that handle, as usual.
  template <std::derived_from<LayerHandle> First, std::derived_from<LayerHandle>... Rest>
    requires(sizeof...(Rest) > 0 || !std::same_as<First, Sequential>)
  explicit Sequential(const First& first, const Rest&... rest)
      : Sequential(SequentialOptions{.layers = {LayerHandle(first), LayerHandle(rest)...}}) {}
  /// Throws TypeError unless the layer is that of a Sequential.
  explicit Sequential(std::shared_ptr<Layer> network);

  /// Whether the layer is that of a Sequential: what `is<Sequential>()` asks.
  [[nodiscard]] static bool holds(const Layer& layer);

  [[nodiscard]] Sequential clone() const { return LayerHandle::clone().as<Sequential>(); }

  /// Appends a layer, which is built at once if the input is known. Throws, and changes nothing, if it does not fit,
  /// has several outputs or the name of another layer, or if this model is part of another already.
  void add(const LayerHandle& layer) const;
  /// Sets the Input of a model that has none.
  void add(const Tensor& input) const;
  /// Removes the last layer and returns it. Throws StateError if there is none.
  LayerHandle pop() const;

  /// The layers in the order in which they run; unlike in `layers()`, a shared one repeats.
  [[nodiscard]] const std::vector<LayerHandle>& stack() const;

 private:
  [[nodiscard]] detail::LayerStack& layer_stack() const;
};

}  // namespace tinyml
