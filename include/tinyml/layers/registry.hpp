// Layer classes by name, so that files can be turned into layers and back. Any thread may use it.
#pragma once
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tinyml/layers/layer.hpp"

namespace tinyml {

namespace detail {

struct LayerClass {
  std::string name{};
  const std::type_info* type = nullptr;
  /// `config` lacks the keys that all layers have.
  LayerHandle (*read)(std::string_view who, std::string_view layer_name, const Config& config) = nullptr;
};

template <typename L>
[[nodiscard]] LayerClass layer_class(std::string_view class_name) {
  static_assert(Described<OptionsOf<L>>, "a registered layer's Options need `void describe(OptionVisitor&)`");
  return {.name = std::string(class_name),
          .type = &typeid(L),
          .read = [](std::string_view who, [[maybe_unused]] std::string_view layer_name, const Config& config) {
            OptionsOf<L> options = read_options<OptionsOf<L>>(who, config);
            if constexpr (requires { options.name = std::string(); }) options.name = std::string(layer_name);
            return LayerHandle(RecipeOf<L>::make(options, {}));
          }};
}

void register_layer_class(const LayerClass& layer_class);

/// The library's own layers. A class that is listed under several names is written under the first.
[[nodiscard]] std::vector<LayerClass> builtin_layers();

}  // namespace detail

/// Lets layers of class `L` be saved and loaded under `class_name`. It replaces any class of that name, ours too.
/// A name that Keras gave a package ("Custom>Gain") is also found without it.
template <typename L>
void register_layer(std::string_view class_name) {
  detail::register_layer_class(detail::layer_class<L>(class_name));
}

[[nodiscard]] bool is_layer_registered(std::string_view class_name);

namespace layers {

/// The layer as Keras 3 nests it: {"module", "class_name", "config", "registered_name"}. Throws ValueError if its
/// class is not registered.
[[nodiscard]] Config serialize(const Layer& layer);
/// An unbuilt layer from what `serialize` gives. Throws ValueError for an unknown class, or listing each unknown key
/// and each bad value.
[[nodiscard]] LayerHandle deserialize(const Config& saved);
/// The same from its "class_name" and its "config".
[[nodiscard]] LayerHandle deserialize(std::string_view class_name, const Config& config);

}  // namespace layers
}  // namespace tinyml
