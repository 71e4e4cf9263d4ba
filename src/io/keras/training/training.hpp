// The arguments of `compile`, as files hold them.
#pragma once
#include "io/keras/saved_form.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

/// Compiles `model`, whose `entry` is from `upgrade_model`, unless it was saved uncompiled. What cannot be read gets a
/// stand-in, so nothing in `saved` keeps the model from predicting.
void compile_as_saved(const Model& model, const Config& saved, const Config& entry, const Dialect& dialect);

/// The "compile_config" of Keras 3 or the "training_config" of Keras 2.
[[nodiscard]] Config describe_training(const Model& model, const Dialect& dialect, Problems& problems,
                                       const Warn& warn);

/// Whether it has formulas that only the optimizers from before Keras 2.11 have.
[[nodiscard]] bool is_legacy_optimizer(const Optimizer& optimizer);

}  // namespace tinyml::detail::keras
