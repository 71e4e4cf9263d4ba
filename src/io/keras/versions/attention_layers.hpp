// How the versions of Keras differ in saving attention layers and their calls.
#pragma once
#include <string_view>

#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// Gives an attention layer's entry our class name and options, and each call its inputs as one list. It leaves other
/// entries alone, as do the next two.
void upgrade_attention(Config& entry, const Dialect& dialect);
/// The reverse, for a layer's entry. Throws ValueError for what the version lacks.
void describe_attention(Config& entry, const Layer& layer, const Dialect& dialect);
/// The reverse, for the last call in a layer's entry.
void describe_attention_call(Config& entry, const Layer& layer, const Dialect& dialect);

/// Whether the class is an attention layer that takes this named argument.
[[nodiscard]] bool is_attention_argument(std::string_view kind, std::string_view key);

}  // namespace tinyml::detail::keras
