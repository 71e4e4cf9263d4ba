// The ops of a .tflite file: their options, and how each becomes ours.
#pragma once
#include <string_view>
#include <vector>

#include "io/op_graph/branches.hpp"
#include "io/op_graph/node_call.hpp"
#include "io/tflite/stored_tensor.hpp"

namespace tinyml::detail::tflite {

using op_graph::as_values, op_graph::Integers, op_graph::Names, op_graph::Value, op_graph::Values;
using op_graph::NodeCall, op_graph::OpNode;
using Call = const NodeCall&;

/// A field of an op's options, which becomes an attribute of its node.
struct Option {
  enum class Kind : std::uint8_t {
    flag,
    byte,
    integer,
    real,
    integers,
    reals,
    text,
    redundant,  ///< The op's tensors say the same, or the interpreter does not read it.
  };

  std::string_view name{};
  Kind kind = Kind::redundant;
  std::int32_t otherwise = 0;
  std::int32_t most = 0;  ///< For a byte, the highest value that is supported.
};

struct Options {
  int type = 0;                  ///< The table's number in the format's union.
  std::vector<Option> fields{};  ///< In the order of their numbers.
  bool in_second_union = false;
};

[[nodiscard]] constexpr Option flag_option(std::string_view name) { return {name, Option::Kind::flag}; }
[[nodiscard]] constexpr Option real_option(std::string_view name) { return {name, Option::Kind::real}; }
[[nodiscard]] constexpr Option integer_option(std::string_view name, std::int32_t otherwise = 0) {
  return {name, Option::Kind::integer, otherwise};
}
[[nodiscard]] constexpr Option choice_option(std::string_view name, std::int32_t most) {
  return {name, Option::Kind::byte, 0, most};
}
inline constexpr Option redundant_option{};
/// It is applied to the result of any op that has it. Most of the interpreter's kernels can only clip, and skip a tanh.
inline constexpr Option activation_option = choice_option("activation", static_cast<int>(FusedActivation::relu6));
[[nodiscard]] constexpr Option with_tanh(std::string_view name) {
  return choice_option(name, static_cast<int>(FusedActivation::tanh));
}
inline constexpr Option asymmetric_option = flag_option("asymmetric_quantize_inputs");

/// How the interpreter's integer kernel for an op comes to its result.
enum class Arithmetic : std::uint8_t {
  real,      ///< It rounds the real result, or comes near that.
  moves,     ///< It copies integers, so its operands and results have the same steps.
  joins,     ///< Likewise, but it rounds the operands that have other steps.
  product,   ///< It scales sums of products with input 1.
  multiply,  ///< It scales single products.
  add,
  rescale,  ///< It scales the input's integers.
  leaky,    ///< Likewise, with another factor below zero.
  mean,
  average,  ///< It rounds a mean of the stored integers, without regard to their zero point.
  compare,  ///< With 8 bits, it compares its operands in 256ths. With 16, it compares their integers.
  none,     ///< It knows nothing of scales.
};

struct NodeTensors;

/// An op is computed in real numbers: its quantized constants are dequantized ahead of `compute`, and its results are
/// rounded afterwards.
struct Operator {
  std::string_view type;
  /// TensorFlow's op that gives the roles of the inputs, and unless there is a `compute`, the results.
  std::string_view tensorflow{};
  Arithmetic arithmetic = Arithmetic::real;
  Options options{};
  Values (*compute)(Call call) = nullptr;
  std::string_view roles{};
  bool keeps_sizes_open = true;
  /// The inputs that it updates if they are variables. It gives their new values after its outputs.
  std::vector<std::size_t> states{};
  bool is_custom = false;
  /// The forms that a node has and only this op lacks, each to follow "<type> with".
  Names (*lacking_forms)(const Config& options, const NodeTensors& tensors) = nullptr;
};
using Operators = std::vector<Operator>;

[[nodiscard]] Operators array_operators();
[[nodiscard]] Operators control_operators();
[[nodiscard]] Operators math_operators();
[[nodiscard]] Operators network_operators();
[[nodiscard]] Operators recurrent_operators();

/// Null for an op that tinyml lacks.
[[nodiscard]] const Operator* find_operator(std::string_view type, bool is_custom = false);
/// Those that a file may have, in alphabetical order.
[[nodiscard]] Names readable_operators();

/// What the file says of a node's operands and results.
struct NodeTensors {
  std::vector<TensorPointer> inputs{};
  std::vector<TensorPointer> outputs{};

  /// Null if there is no such input, or it is not quantized.
  [[nodiscard]] const StoredTensor* quantized_input(std::size_t index) const {
    return index < inputs.size() && inputs[index] && inputs[index]->is_quantized() ? inputs[index].get() : nullptr;
  }
};

/// Gives a node the type and the rule of an op that tinyml has.
void set_operator(OpNode& node, std::string_view type, NodeTensors tensors = {});
[[nodiscard]] const NodeTensors& tensors_of(const OpNode& node);

/// Calls the rule that TensorFlow.js's graphs have for an op.
[[nodiscard]] Values as_tensorflow(Call call, std::string_view type, Values inputs, Config attributes);
[[nodiscard]] inline Values as_tensorflow(Call call, std::string_view type, Values inputs) {
  return as_tensorflow(call, type, std::move(inputs), call.node.attributes);
}

/// `activation` is a `FusedActivation`.
[[nodiscard]] Tensor activated(const Tensor& x, std::int64_t activation);

}  // namespace tinyml::detail::tflite
