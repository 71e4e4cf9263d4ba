// The inputs and outputs of a functional model. Keras has them in lists and dictionaries, and we in one flat order.
#pragma once
#include "io/keras/saved_form.hpp"
#include "model/saved_ends.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

/// The inputs or the outputs of a saved model.
struct Ends {
  std::vector<Config> references{};  ///< In our order.
  std::vector<std::string> keys{};   ///< As in ModelOptions.
  Config structure{};                ///< The file's, with the place in our order for each reference.
};

/// `role` is "input" or "output".
[[nodiscard]] Ends read_ends(const Config& entry, std::string_view role);
/// Tells a model that was made from `entry` what Keras nests its ends in, and calls them in its logs.
void restore_saved_ends(const Model& model, const Config& entry, const Dialect& dialect);

/// The name that the version has for each output: that of its layer.
[[nodiscard]] std::vector<std::string> output_layer_names(const Ends& outputs, const Dialect& dialect);

/// The structure in which a file has the inputs or the outputs of a model: a number, or lists and objects of them.
[[nodiscard]] Config structure_of_ends(const Model& model, std::string_view role, bool outermost);
/// Adds to a model's entry what `read_ends` needs to find our order and keys again.
void describe_ends(Config& entry, const Model& model, bool outermost, const Dialect& dialect);

/// The leaves of lists and objects in Python's order, which is by sorted key. An object with a class is a leaf.
[[nodiscard]] std::vector<Config*> leaves_of(Config& structure);
/// The leaves of a structure of numbers.
[[nodiscard]] std::vector<std::size_t> flat_order(Config structure);
/// The structure with `values[i]` for each number i.
[[nodiscard]] Config packed_as(const Config& structure, const std::vector<Config>& values);

/// The tensors of a saved call of `layer`, in the order of its inputs. A model takes a dictionary by name.
[[nodiscard]] Config ordered_arguments(const LayerHandle& layer, const Config& args);

}  // namespace tinyml::detail::keras
