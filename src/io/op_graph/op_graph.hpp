// A graph of named ops as a model file holds it. The format's reader fills it in, and gives each node its rule.
#pragma once
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail::op_graph {

using Integers = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

struct OpGraph;
struct OpRule;

/// An input or output of a graph.
struct Port {
  std::string name{};
  std::optional<DType> dtype{};
  std::optional<Shape> shape{};  ///< Sizes may be `open_dim`.
  Names size_names{};            ///< What the file calls each open size; may be empty.
  /// The format's number for the type of its elements, if `dtype` is only a wider one that holds them. Otherwise 0.
  std::int64_t narrow_type = 0;
};

struct OpNode {
  std::string name{};
  std::string type{};
  Names inputs{};   ///< The names of values. An empty one stands for an input that is left out.
  Names outputs{};  ///< Likewise.
  Config attributes = Config::object();
  std::map<std::string, Tensor, std::less<>> tensors{};                   ///< Attributes that are tensors.
  std::map<std::string, std::shared_ptr<OpGraph>, std::less<>> graphs{};  ///< Attributes that are graphs.
  std::int64_t version = 0;                                               ///< Of the format's set of ops.
  const OpRule* rule = nullptr;
  Variable generator{};  ///< The state of its random numbers, if it has a seed of its own.
  std::string domain{};  ///< Empty for the format's own ops. Otherwise `type` starts with it, and `version` is its own.
  std::shared_ptr<const void> details{};  ///< What else the format's rules need, in a struct of theirs.

  /// Its inputs, and the values around them that its graphs read.
  [[nodiscard]] Names reads() const;
};

struct Initializer {
  std::string name{};
  Tensor value{};
  std::optional<bool> trainable{};            ///< Unset if the file does not say.
  std::optional<std::int64_t> padding_row{};  ///< The row of a table that training leaves at zero.
  bool is_quantized = false;                  ///< Its integers stand for real numbers.
};

struct OpGraph {
  std::string name{};
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
  std::vector<Initializer> initializers{};
  std::vector<OpNode> nodes{};
  Names captures{};  ///< The values of enclosing graphs that it reads. `link` fills it in.
};

/// Puts the nodes in order of execution, drops those that no output needs, and does the same for inner graphs.
/// Throws FileError for a cycle, or a value that is defined twice or nowhere.
void link(OpGraph& graph);

/// The values of a linked graph that must be known while it is traced, because shapes or options come from them.
[[nodiscard]] std::set<std::string> static_values(const OpGraph& graph);

}  // namespace tinyml::detail::op_graph
