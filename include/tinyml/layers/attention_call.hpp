// The named arguments of the attention layers.
#pragma once
#include <optional>

#include "tinyml/layers/call_context.hpp"

namespace tinyml::layers {

/// `attention({x, x}, AttentionCall{.use_causal_mask = true})`. Padding masks travel with the inputs.
struct AttentionCall {
  /// True where a query may see a key: [batch, queries, keys], or with the heads as axis 1. Sizes of 1 broadcast. Only
  /// for MultiHeadAttention and GroupQueryAttention.
  Tensor attention_mask{};
  /// Adds the weights of the keys as a second output, so call the layer with `call_all`. They are then held in full.
  bool return_attention_scores = false;
  std::optional<bool> training{};
  bool use_causal_mask = false;  ///< Query i sees no key after key i.

  operator CallOptions() const {
    CallOptions options{.training = training, .arguments = Config::object()};
    if (attention_mask.defined()) options.tensors.push_back({"attention_mask", {attention_mask}});
    if (return_attention_scores) options.arguments.set("return_attention_scores", true);
    if (use_causal_mask) options.arguments.set("use_causal_mask", true);
    return options;
  }

  /// What a layer's `call` was given.
  [[nodiscard]] static AttentionCall of(const CallContext& context) {
    const auto is_set = [&](const char* name) {
      return context.argument(name) != nullptr && *context.argument(name) == true;
    };
    const TensorSpan mask = context.tensors("attention_mask");
    return {mask.empty() ? Tensor() : mask.front(), is_set("return_attention_scores"), context.training,
            is_set("use_causal_mask")};
  }
};

}  // namespace tinyml::layers
