// The ops that saved models may call between their layers, under Keras 3's and TensorFlow's names.
#pragma once
#include <string_view>
#include <vector>

#include "io/keras/ops/op_arguments.hpp"

namespace tinyml::detail::keras {

/// `function` is as for `identify_op`.
[[nodiscard]] bool is_known_op(std::string_view function);

/// Throws an Error for an argument that does not fit or is not supported.
[[nodiscard]] std::vector<Wired> call_op(std::string_view function, OpArguments& arguments);

/// The same on the tensors of a real call, whose sizes are all known.
[[nodiscard]] Tensors apply_saved_op(std::string_view function, OpArguments& arguments);

/// The ops that give sizes or take them. `name` is "shape", "size" or "rank", and `number` that to fill with.
[[nodiscard]] Tensor read_sizes(std::string_view name, OpArguments& arguments);
[[nodiscard]] Tensor read_filled(OpArguments& arguments, std::optional<double> number);
[[nodiscard]] Tensor read_range(OpArguments& arguments);
[[nodiscard]] Tensor read_ensure_shape(OpArguments& arguments);
[[nodiscard]] Tensor read_space_to_batch(OpArguments& arguments);
[[nodiscard]] Tensor read_batch_to_space(OpArguments& arguments);

/// The ops that move elements, for the table of `call_op`.
[[nodiscard]] Tensor read_get_item(OpArguments& arguments);
[[nodiscard]] Tensor read_strided_slice(OpArguments& arguments);
[[nodiscard]] Tensor read_slice(OpArguments& arguments);
[[nodiscard]] Tensor read_reshape(OpArguments& arguments);
[[nodiscard]] Tensor read_pad(OpArguments& arguments);
[[nodiscard]] Tensors read_split(OpArguments& arguments);
[[nodiscard]] Tensor read_roll(OpArguments& arguments);
[[nodiscard]] Tensor read_one_hot(OpArguments& arguments);

/// `split` and `unstack`, for a number of parts that a file decides.
[[nodiscard]] Tensors split_evenly(const Tensor& x, std::int64_t parts, int axis);
[[nodiscard]] Tensors split_into_entries(const Tensor& x, int axis);

}  // namespace tinyml::detail::keras
