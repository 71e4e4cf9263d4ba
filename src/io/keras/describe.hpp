// Turns a model into the config that a version of Keras reads.
#pragma once
#include "io/keras/saved_form.hpp"
#include "io/keras/weights/layer_tree.hpp"
#include "layers/base/nested_layers.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

/// The releases whose files ours follow.
inline constexpr std::string_view keras3_release = "3.15.1";
inline constexpr std::string_view keras2_release = "2.19.0";

struct Description {
  Config entry{};
  LayerTree tree{};  ///< In the order that Keras finds when it has read the entry.
};

/// For Keras 2 or 3. It adds to `problems` each layer or op that the version cannot express.
[[nodiscard]] Description describe_model(const Model& model, const Dialect& dialect, Problems& problems,
                                         const Warn& warn);

/// The entry of one layer that is no graph, from Keras 3's form of it. Throws ValueError for what the version lacks.
/// `inner` gives the entry of each layer among its options.
[[nodiscard]] Config describe_layer(const LayerHandle& layer, const Dialect& dialect, const Warn& warn,
                                    NestedWriter inner);

/// Adds the shapes and dtypes from which a reader builds a layer that no graph builds.
void describe_build(Config& entry, const TensorSpecs& inputs);

/// Takes "module" and "registered_name" off every object in a config, as `.h5` has them.
[[nodiscard]] Config without_modules(const Config& config);

/// A reference as Keras 3 writes it.
[[nodiscard]] Config reference_with_spec(const Reference& reference, const TensorSpec& spec);

/// The entries, in the form of `saved_form.hpp`, of a raw op on `operands`, which are references or constants. The last
/// has the op's name and results. An op that Keras lacks is written as its decomposition; without one, it throws
/// ValueError.
[[nodiscard]] std::vector<Config> describe_op(const Topology::Node& node, const std::vector<Config>& operands,
                                              const TensorSpecs& specs, const Dialect& dialect);
/// The same without the decomposition.
[[nodiscard]] std::vector<Config> describe_known_op(const Topology::Node& node, const std::vector<Config>& operands,
                                                    const TensorSpecs& specs, const Dialect& dialect);

/// The indices of a functional model's entries, in the order that Keras gives its layers: by falling distance from the
/// outputs, and then as a walk from the outputs meets them.
[[nodiscard]] std::vector<std::size_t> keras_layer_order(const std::vector<Config>& entries, const Config& outputs);

}  // namespace tinyml::detail::keras
