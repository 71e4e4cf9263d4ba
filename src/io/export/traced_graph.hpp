// A model's inference graph, prepared for a writer of some format of ops.
//
// Shapes in a graph are concrete, but an export keeps the model's open sizes. So the model is traced twice, with other
// numbers in their place, and whatever differs between the two traces depends on an open size. Two traces cannot show
// every such dependence, so a writer goes through other_sizes.hpp.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::exporting {

/// A number in each of the two traces.
struct Size {
  std::int64_t first = 0;
  std::int64_t second = 0;

  [[nodiscard]] bool is_open() const { return first != second; }
  friend bool operator==(const Size&, const Size&) = default;
};

/// Whether the dtypes, shapes and elements are the same, with NaN equal to NaN.
[[nodiscard]] bool same_elements(const Tensor& a, const Tensor& b);

struct TracedValue {
  std::string name{};  ///< That of its node, variable or input. Not always unique.
  DType dtype = DType::float32;
  Shape first{};
  Shape second{};
  /// Set for a weight, a constant, and whatever is computed from those alone; no node has it as an output.
  Tensor constant{};
  /// Set if the constant is another in the second trace, as zeros [batch, units] are. See `pattern_of`.
  Tensor second_constant{};
  /// For a constant: whether a trainable weight has gone into it. Unset if that is hidden in an outer graph.
  std::optional<bool> trainable{};

  [[nodiscard]] int rank() const { return first.rank(); }
  [[nodiscard]] Size size(int axis) const { return {first.at(axis), second.at(axis)}; }
  [[nodiscard]] std::vector<Size> sizes() const;
  /// With `open_dim` where the traces differ.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] bool is_fixed_constant() const { return constant.defined() && !second_constant.defined(); }
};

/// An op as it was traced: no pass has fused anything into it.
struct TracedNode {
  std::string name{};
  std::shared_ptr<const Op> op{};
  std::shared_ptr<const Op> second_op{};  ///< Its attributes differ where they hold an open size.
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  int depth = 0;  ///< How many substitutions it came out of.

  /// An integer attribute, which may hold an open size.
  [[nodiscard]] Size size_attribute(std::string_view key) const {
    return {op->attributes().at(key).as_integer(), second_op->attributes().at(key).as_integer()};
  }
};

/// The name by which a writer looks an op up. It is empty for a user's op, which may have the name of one of ours.
[[nodiscard]] inline std::string_view builtin_name(const Op& op) { return op.is_builtin() ? op.name() : ""; }

struct TracedGraph {
  std::vector<TracedValue> values{};
  std::vector<TracedNode> nodes{};  ///< In order of execution, and only those that an output needs.
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  std::vector<std::string> output_names{};
};

/// Throws ValueError if the model keeps state between calls, or if its ops, and not only their sizes, depend on an
/// open size. A `shift` is added to the second stand-ins, which are then no multiples of the model's strides.
[[nodiscard]] TracedGraph trace_for_export(const Model& model, std::int64_t shift = 0);

/// The same for two traces that exist, such as the bodies of a loop. `known` may give a value for each input.
[[nodiscard]] TracedGraph pair_traces(Graph first, Graph second, const std::vector<Tensor>& known = {});

/// An open size as `offset + factor * (the product of the sizes of some axes) / divisor`.
struct SizeFormula {
  struct Axis {
    ValueId value = 0;
    int axis = 0;
  };
  std::vector<Axis> axes{};
  std::int64_t factor = 1;
  std::int64_t divisor = 1;
  std::int64_t offset = 0;
};

/// Looks for a formula in the open sizes of `sources`, and prefers the earlier of those.
[[nodiscard]] std::optional<SizeFormula> formula_for(const Size& size, const TracedGraph& graph,
                                                     const std::vector<ValueId>& sources);

/// How to make a constant that depends on open sizes. Each kind is then broadcast to the value's shape.
struct ConstantPattern {
  enum class Kind : std::uint8_t {
    repeated,  ///< `seed`, which has size 1 on the open axes.
    ramp,      ///< `start + step * index` along `axis`.
    triangle,  ///< `seed[0]` where the index on the last axis is at most that on the one before plus `start`, else
               ///< `seed[1]`.
  };
  Kind kind = Kind::repeated;
  Tensor seed{};
  int axis = 0;
  std::int64_t start = 0;
  std::int64_t step = 0;
};

[[nodiscard]] std::optional<ConstantPattern> pattern_of(const TracedValue& value);

}  // namespace tinyml::detail::exporting
