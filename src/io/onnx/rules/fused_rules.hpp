// The rules of the nodes that `fuse_patterns` makes, and that no file has. A pattern is found by the types of its
// nodes alone, so each rule looks at the shapes, and computes what the nodes said where the fused op does not fit.
#pragma once
#include "io/onnx/rules/rules.hpp"

namespace tinyml::detail::onnx {

/// The inputs of `fused_attention_rule`. Those in brackets may be left out.
struct FusedAttentionInput {
  enum : std::uint8_t {
    query,
    query_factor,  ///< []
    key,           ///< With its last two axes swapped.
    key_factor,    ///< []
    value,
    factor,     ///< [] Of the scores.
    divisor,    ///< []
    bias,       ///< [] What is added to the scores: 0 where `seen` is true, and elsewhere the attribute "hidden".
    seen,       ///< [] With the attribute "inverted", it is true where the bias is not 0.
    plain_key,  ///< [] What `key` was made from by a Reshape, a Transpose and a Reshape.
    flat_key,   ///< [] The result of the first of those.
    count,
  };
};

/// Its further attributes: Softmax's "axis"; "zeroes_nans" if weights that are NaN become 0; "casts" if the weights are
/// cast to float32.
extern const OpRule fused_attention_rule;
/// x and a scale. With the attribute "casts", the normalized x is cast to float32 before it is scaled.
extern const OpRule fused_rms_norm_rule;

}  // namespace tinyml::detail::onnx
