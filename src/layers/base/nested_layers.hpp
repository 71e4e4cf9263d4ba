// Layers among the options of a layer. A model or a shared layer there needs more than its own config, so the readers
// and writers of files take over how they are written and read.
#pragma once
#include "tinyml/core/function_ref.hpp"
#include "tinyml/layers/registry.hpp"

namespace tinyml::detail {

/// `builtin_layers` with no `read`. A program that reads no layer then links only the layers that it makes.
[[nodiscard]] std::vector<LayerClass> builtin_layer_names();

using NestedWriter = FunctionRef<Config(const LayerHandle&)>;
using NestedReader = FunctionRef<LayerHandle(const Config&)>;

/// `layers::serialize` and `layers::deserialize`, with these for each layer that is directly among the options.
[[nodiscard]] Config serialize_with(const Layer& layer, NestedWriter write);
[[nodiscard]] LayerHandle deserialize_with(std::string_view class_name, const Config& config, NestedReader read);

/// Whether the layer is of one of the library's own classes, models aside.
[[nodiscard]] bool is_builtin_layer(const Layer& layer);

}  // namespace tinyml::detail
