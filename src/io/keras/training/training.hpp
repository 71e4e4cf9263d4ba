// The arguments of `compile`, as files hold them.
#pragma once
#include "io/keras/saved_form.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

/// For the model of `entry`, which is from `upgrade_model`. None if the model was not compiled.
[[nodiscard]] std::optional<CompileOptions> read_compile_options(const Config& saved, const Config& entry,
                                                                 const Dialect& dialect, Problems& problems);

/// The "compile_config" of Keras 3 or the "training_config" of Keras 2.
[[nodiscard]] Config describe_training(const Model& model, const Dialect& dialect, Problems& problems,
                                       const Warn& warn);

/// Whether it has formulas that only the optimizers from before Keras 2.11 have.
[[nodiscard]] bool is_legacy_optimizer(const Optimizer& optimizer);

}  // namespace tinyml::detail::keras
