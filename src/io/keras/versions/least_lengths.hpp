// UnitNormalization and Dot divide a vector by its length or by an epsilon, whichever is more. Each version of Keras
// has fixed epsilons of its own. Scaling the vector first has the effect of another epsilon, so that is how a file of
// one version holds the layer of the other.
#pragma once
#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// Gives the layer of a file its version's epsilon. It leaves other entries alone, as does the next.
void upgrade_least_length(Config& entry, const Dialect& dialect);
/// Moves the epsilon out of the layer's config.
void describe_least_length(Config& entry, const Dialect& dialect);

/// The factor that a layer's inputs need in a file of this version: 1 unless its epsilon is another.
[[nodiscard]] double input_scale_for(const LayerHandle& layer, const Dialect& dialect);

/// The extra that marks a layer which is there for Keras alone. We read it as if it were not there.
inline constexpr std::string_view stand_in_key = "stand_in";

}  // namespace tinyml::detail::keras
