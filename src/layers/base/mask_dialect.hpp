// A layer from a file treats masks as the tool that wrote the file does. These are the differences that are no option
// of a layer.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

enum class MaskDialect : std::uint8_t { own, keras3, keras2, tfjs };
[[nodiscard]] OptionNames option_names(MaskDialect dialect);

[[nodiscard]] MaskDialect mask_dialect_of(const Layer& layer);

/// What becomes of the masks that reach a call.
enum class MaskUse : std::uint8_t {
  usual,
  ignored,  ///< The layer computes as if there were none, and passes them on.
  dropped,  ///< The same, but they end there.
};

/// What `mask_use` depends on, beside the layer.
struct MaskedCall {
  int rank = 0;  ///< Of the first input.
  bool has_initial_state = false;
  bool is_given_mask = false;
};
[[nodiscard]] MaskUse mask_use(const Layer& layer, MaskDialect dialect, const MaskedCall& call);

/// Whether it is a RecurrentLayer or a Bidirectional.
[[nodiscard]] bool is_recurrent(const Layer& layer);

/// The named argument that lists which inputs the tensors of "mask" are for. Without it they are for the first ones.
inline constexpr std::string_view mask_inputs_key = "mask_inputs";

/// Where a call takes the mask of one input from.
struct MaskOrigin {
  std::optional<std::size_t> given{};  ///< An index into the tensors of "mask".
  bool travels = true;                 ///< If none is given: whether the mask that came with the input counts.
};
/// `listed` is the argument "mask_inputs", or null. An input that it leaves out has no mask, except at a model of
/// Keras 3's.
[[nodiscard]] MaskOrigin mask_origin(const Layer& layer, MaskDialect dialect, std::size_t input,
                                     std::size_t given_count, const Config* listed);

/// Gives `inputs` the masks that the call names, and runs `call` on them as the layer's dialect has it.
[[nodiscard]] Tensors call_with_masks(const Layer& layer, Tensors& inputs, const CallContext& context,
                                      FunctionRef<Tensors(TensorSpan)> call);

}  // namespace tinyml::detail
