// Sequential: a model whose layers each feed the next.
#pragma once
#include <concepts>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tinyml/model/model.hpp"

namespace tinyml {

namespace detail {

/// What a Sequential handle points to.
class LayerStack;

template <typename T>
concept AnyLayerHandle = std::derived_from<std::remove_cvref_t<T>, LayerHandle>;

/// Reassigns the automatic names of layers that only this list holds, so that their numbers rise along the list.
void number_from_first(const std::vector<LayerHandle>& layers);

/// A compiler may evaluate a call's arguments from right to left, which numbers new layers backwards. Temporaries are
/// moved into the list, so that they can be told from layers whose names the caller may already have seen.
template <typename... Layers>
[[nodiscard]] std::vector<LayerHandle> listed_layers(Layers&&... layers) {
  std::vector<LayerHandle> list;
  (list.push_back(std::forward<Layers>(layers)), ...);
  number_from_first(list);
  return list;
}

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
  template <detail::AnyLayerHandle... Layers>
  explicit Sequential(const Tensor& input, Layers&&... layers)
      : Sequential(
            SequentialOptions{.layers = detail::listed_layers(std::forward<Layers>(layers)...), .input = input}) {}
  /// Layers without an Input. A single Sequential as the argument calls the copy constructor instead.
  template <detail::AnyLayerHandle First, detail::AnyLayerHandle... Rest>
    requires(sizeof...(Rest) > 0 || !std::same_as<std::remove_cvref_t<First>, Sequential>)
  explicit Sequential(First&& first, Rest&&... rest)
      : Sequential(SequentialOptions{
            .layers = detail::listed_layers(std::forward<First>(first), std::forward<Rest>(rest)...)}) {}
  /// Throws TypeError unless the layer is that of a Sequential.
  explicit Sequential(std::shared_ptr<Layer> network);
  Sequential(const Sequential&) = default;
  Sequential(Sequential&&) noexcept = default;
  ~Sequential() = default;
  Sequential& operator=(const Sequential&) & = default;
  Sequential& operator=(Sequential&&) & noexcept = default;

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
