// The arguments of `compile` and the optimizer's variables, as files hold them.
#pragma once
#include "io/keras/saved_file.hpp"
#include "io/keras/weights/weight_layout.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

/// For the model of `entry`, which is from `upgrade_model`. None if the model was not compiled.
[[nodiscard]] std::optional<CompileOptions> read_compile_options(const Config& saved, const Config& entry,
                                                                 const Dialect& dialect, Problems& problems);

/// Restores the optimizer of a compiled model. As in Keras, state that was made for other weights than are trainable
/// now is left out with a warning.
void read_optimizer_state(const SavedFile& file, const LayerTree& model, const Warn& warn);

/// The "compile_config" of Keras 3 or the "training_config" of Keras 2.
[[nodiscard]] Config describe_training(const Model& model, const Dialect& dialect, Problems& problems,
                                       const Warn& warn);

/// Adds the optimizer's variables in the order that the dialect expects.
void add_optimizer_state(Hdf5Contents& contents, const LayerTree& model, const Dialect& dialect);

/// The orders in which the versions of Keras list an optimizer's variables. An undefined variable stands for one that
/// only Keras has. They build the optimizer.
[[nodiscard]] Variables keras2_optimizer_order(const Optimizer& optimizer, const Variables& weights);
[[nodiscard]] Variables legacy_optimizer_slots(const Optimizer& optimizer, const Variables& weights);

}  // namespace tinyml::detail::keras
