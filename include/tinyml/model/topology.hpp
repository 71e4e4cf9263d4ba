// The graph of a functional or sequential model, to read: for file writers and other tools.
#pragma once
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/core/op.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml {

struct Topology {
  /// Where a value comes from: an output of a node, a variable, or else a constant.
  struct Source {
    std::optional<std::size_t> node{};  ///< An index into `nodes`.
    std::size_t output = 0;
    Variable variable{};
    Tensor constant{};
  };

  struct Argument {
    std::string name{};
    std::vector<Source> values{};
  };

  /// One call of a layer, or one op that was applied to symbolic tensors.
  struct Node {
    LayerHandle layer{};  ///< Undefined for an op. For an input, an InputLayer.
    std::shared_ptr<const detail::Op> op{};
    std::string name{};          ///< The layer's; for an op, the one it was given or one made from its type.
    std::size_t call_index = 0;  ///< How many nodes of the same layer come before it.
    std::vector<Source> inputs{};
    std::optional<bool> training{};  ///< These three are the CallOptions of the call.
    Config arguments{};
    std::vector<Argument> tensors{};
    TensorSpecs outputs{};
    SourceLocation location{};

    /// As in a profile, such as "MatMul". These two are empty for a layer.
    [[nodiscard]] std::string op_type() const { return op == nullptr ? std::string() : std::string(op->name()); }
    [[nodiscard]] Config op_attributes() const { return op == nullptr ? Config() : op->attributes(); }
  };

  /// The model's inputs in their order, then the calls in the order in which they were made.
  std::vector<Node> nodes{};
  std::size_t input_count = 0;
  std::vector<Source> outputs{};
  /// The first node of each layer and each op, in Keras's order: by falling distance from the outputs.
  std::vector<std::size_t> operations{};
};

}  // namespace tinyml
