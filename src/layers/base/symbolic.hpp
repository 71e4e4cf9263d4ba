// The nodes that layers and ops leave behind when they are called on symbolic tensors. Models are read from them.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

struct SymbolicNode;

/// An output of a node, a variable, or else a constant.
struct SymbolicOperand {
  std::shared_ptr<SymbolicNode> node{};
  std::size_t output = 0;
  Variable variable{};
  Tensor constant{};
};

/// It keeps its operands alive; its layer knows it only weakly.
struct SymbolicNode {
  struct Argument {
    std::string name;
    std::size_t count = 0;
  };

  SymbolicNode() = default;
  SymbolicNode(const SymbolicNode&) = delete;
  SymbolicNode& operator=(const SymbolicNode&) = delete;
  ~SymbolicNode();

  std::uint64_t serial = 0;  ///< Of a call: higher than that of any before it, its operands included.
  LayerHandle layer;
  std::shared_ptr<const Op> op;
  std::string op_name;
  /// The inputs, then the tensors of each named argument. An Input has none.
  std::vector<SymbolicOperand> operands;
  std::size_t input_count = 0;
  std::vector<Argument> tensor_arguments;  ///< Sorted by name, which is the order in which Keras walks them.
  std::optional<bool> training;
  Config arguments;
  TensorSpecs outputs;
  SourceLocation location;
};

[[nodiscard]] SymbolicOperand operand_of(const Tensor& tensor);

/// Both add a node, and return its symbolic outputs.
[[nodiscard]] Tensors wire_layer(const LayerHandle& layer, TensorSpan inputs, const CallOptions& options,
                                 SourceLocation location);
[[nodiscard]] Tensors wire_op(const Op& op, TensorSpan inputs, const CallSite& site);

/// The op's outputs for inputs whose sizes may be open.
[[nodiscard]] TensorSpecs infer_with_open_sizes(const Op& op, const TensorSpecs& inputs);

/// The calls of the layer on symbolic tensors that are still alive, oldest first.
[[nodiscard]] std::vector<std::shared_ptr<SymbolicNode>> symbolic_calls_of(const Layer& layer);

}  // namespace tinyml::detail
