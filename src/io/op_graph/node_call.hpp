// How a node of an imported graph becomes ops: the rule for its type, and what that rule can ask of the node.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "io/op_graph/op_graph.hpp"
#include "io/op_graph/value.hpp"
#include "support/lists.hpp"
#include "tinyml/ops/operand.hpp"

namespace tinyml::detail::op_graph {

class NodeCall;
class Scope;

/// What a rule does with an input.
enum class Role : char {
  data = '.',   ///< Ops take it. A floating initializer is then a trainable weight.
  fixed = 'f',  ///< Ops take it, but training leaves it alone, as it does a running mean.
  value = 'v',  ///< Its elements are read at once, as those of a shape or a list of axes are.
  type = 't',   ///< Only its dtype and shape count.
};

/// Whether a word is in a list of words that spaces separate.
[[nodiscard]] bool is_listed(std::string_view word, std::string_view list);

struct OpRule {
  std::string_view type;
  /// Computes the outputs with ops, so that the same code runs eagerly, is traced, and has gradients.
  Values (*lower)(const NodeCall& call);
  std::string_view attributes{};  ///< The names of those that it knows, separated by spaces.
  std::string_view roles{};       ///< A `Role` for each input; those past its end are data.
  /// It makes the promise of `core/sizes/open_sizes.hpp`, so that a trace through it serves for other sizes.
  bool keeps_sizes_open = false;

  [[nodiscard]] Role role(std::size_t input) const { return input < roles.size() ? Role{roles[input]} : Role::data; }
  [[nodiscard]] bool knows(std::string_view attribute) const { return is_listed(attribute, attributes); }
};

using OpRules = std::vector<OpRule>;

/// Sets `keeps_sizes_open` in all rules but those of the listed types.
[[nodiscard]] OpRules keeping_sizes_open(OpRules rules, std::string_view except = {});

/// One execution of a node. A missing input or attribute, or one of the wrong kind, is a ValueError.
class NodeCall {
 public:
  NodeCall(const OpNode& called, Values operands, const Scope& scope)
      : node(called), inputs(std::move(operands)), scope_(scope) {}

  [[nodiscard]] bool has(std::size_t input) const { return input < inputs.size() && inputs[input].defined(); }
  [[nodiscard]] bool wants(std::size_t output) const {
    return output < node.outputs.size() && !node.outputs[output].empty();
  }
  [[nodiscard]] const Value& value(std::size_t input = 0) const;
  /// With the axes in the file's order; undefined for `optional` if the input is left out.
  [[nodiscard]] Tensor tensor(std::size_t input = 0) const { return value(input).tensor(); }
  [[nodiscard]] Tensor optional(std::size_t input) const { return has(input) ? tensor(input) : Tensor(); }
  [[nodiscard]] Tensors tensors() const { return transformed(inputs, &Value::tensor); }

  // The elements of an input whose role is `value`. They throw TraceError if those depend on the graph's inputs.

  [[nodiscard]] Integers integers(std::size_t input) const;
  [[nodiscard]] std::vector<double> reals(std::size_t input) const;
  [[nodiscard]] std::int64_t integer(std::size_t input) const;
  /// Unlike the others, it leaves open the sizes among them.
  [[nodiscard]] Integers sizes(std::size_t input) const;
  /// The one element of an input, if it is there and known now, and no gradient may be asked of it.
  [[nodiscard]] std::optional<double> known(std::size_t input) const;

  // Attributes. Without a default, they must be there.

  [[nodiscard]] bool has(std::string_view attribute) const { return node.attributes.find(attribute) != nullptr; }
  [[nodiscard]] std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> otherwise = {}) const;
  [[nodiscard]] std::int64_t positive(std::string_view attribute, std::optional<std::int64_t> otherwise = {}) const;
  [[nodiscard]] bool flag(std::string_view attribute, bool otherwise = false) const;
  [[nodiscard]] double real(std::string_view attribute, std::optional<double> otherwise = {}) const;
  [[nodiscard]] std::string text(std::string_view attribute, std::optional<std::string_view> otherwise = {}) const;
  /// A text that is one of `choices`, by default the first.
  [[nodiscard]] std::string choice(std::string_view attribute, std::initializer_list<std::string_view> choices) const;
  /// These are empty by default.
  [[nodiscard]] Integers integers(std::string_view attribute) const;
  [[nodiscard]] std::vector<double> reals(std::string_view attribute) const;
  [[nodiscard]] const OpGraph& graph(std::string_view attribute) const;

  /// Runs one of the node's graphs, which sees the values around the node.
  [[nodiscard]] Values run(const OpGraph& inner, const Values& arguments) const;

  /// For a rule that calls another, with a node in that one's terms.
  [[nodiscard]] NodeCall as(const OpNode& other, Values operands) const { return {other, std::move(operands), scope_}; }

  const OpNode& node;
  Values inputs;

 private:
  const Scope& scope_;
};

[[nodiscard]] inline Shape to_shape(const Integers& sizes) { return Shape(std::span(sizes)); }
[[nodiscard]] inline Axes to_axes(const Integers& axes) { return Axes(to_shape(axes)); }

/// The lowering of a function of one tensor, or of two that broadcast: `{"Exp", unary<exp>}`.
template <Tensor (*Function)(const Tensor&, const CallSite&)>
Values unary(const NodeCall& call) {
  return call.value().like(Function(call.value().stored(), {}));
}
template <Tensor (*Function)(const Operand&, const Operand&, const CallSite&)>
Values binary(const NodeCall& call) {
  return broadcasting(Values{call.value(0), call.value(1)}, [](const Tensors& x) { return Function(x[0], x[1], {}); });
}

}  // namespace tinyml::detail::op_graph
