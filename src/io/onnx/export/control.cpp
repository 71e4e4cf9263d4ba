// Branches and loops, as If and Loop. Their subgraphs read what does not change straight from the graph around them.
#include "graph/control/control_ops.hpp"
#include "io/onnx/export/writer.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The pair of a subgraph's traces, whose last inputs are the node's last `shared` ones.
TracedGraph paired_subgraph(const Writer& w, const Graph& first, const Graph& second, std::size_t shared) {
  Tensors known(first.inputs.size() - shared);
  for (std::size_t i = w.node().inputs.size() - shared; i < w.node().inputs.size(); ++i)
    known.push_back(w.input(i).is_fixed_constant() ? w.input(i).constant : Tensor());
  return exporting::pair_traces(first, second, known);
}

void bind_shared(Writer& w, Writer& part, const TracedGraph& inner, std::size_t shared) {
  for (std::size_t back = 1; back <= shared; ++back) {
    const ValueId input = inner.inputs[inner.inputs.size() - back];
    if (input != no_index && !inner.values[input].constant.defined())
      part.set(input, w.in(w.node().inputs.size() - back));
  }
}

std::string as_scalar(Writer& w, const std::string& x, DType dtype) {
  return w.cast_to(w.add("Reshape", {x, w.integers({})}), dtype);
}

void describe_port(op_graph::Port& port, const TracedValue& like) { port = {port.name, like.dtype, like.shape()}; }

void write_cond(Writer& w) {
  const std::size_t shared = w.node().inputs.size() - 1;
  std::array<std::shared_ptr<op_graph::OpGraph>, 2> branches;
  for (std::size_t side = 0; side < 2; ++side) {
    TracedGraph inner = paired_subgraph(w, w.node().op->as<Cond>()->branches->graphs[side],
                                        w.node().second_op->as<Cond>()->branches->graphs[side], shared);
    const auto bind = [&](Writer& part) {
      bind_shared(w, part, inner, shared);
      return Names();
    };
    const auto finish = [&](Writer& part) {
      return transformed(inner.outputs, [&](auto id) { return part.name(id); });
    };
    branches[side] = w.subgraph(inner, bind, finish);
    for (std::size_t i = 0; i < inner.outputs.size(); ++i) describe_port(branches[side]->outputs[i], w.output(i));
  }
  op_graph::OpNode& node = w.add_many("If", {as_scalar(w, w.in(), DType::boolean)}, w.node().outputs.size());
  node.graphs = {{"then_branch", branches[0]}, {"else_branch", branches[1]}};
  for (std::size_t i = 0; i < node.outputs.size(); ++i) w.out(node.outputs[i], false, i);
}

/// See `LoopParts` for the order of our inputs and outputs. The number of steps is carried, ahead of the other values.
class LoopWriter {
 public:
  explicit LoopWriter(Writer& writer)
      : w_(writer),
        parts_(*writer.node().op->as<Loop>()->parts),
        carried_(parts_.carried.size()),
        body_(paired_subgraph(writer, parts_.body, writer.node().second_op->as<Loop>()->parts->body,
                              parts_.invariants.size())),
        count_(as_scalar(writer, writer.in(0), DType::int64)) {}

  void write() {
    const std::shared_ptr<op_graph::OpGraph> body =
        w_.subgraph(body_, [&](Writer& part) { return bind(part); }, [&](Writer& part) { return finish(part); });
    body->inputs[0] = {body->inputs[0].name, DType::int64, Shape()};
    for (op_graph::Port* port : {&body->inputs[1], &body->outputs[0]}) *port = {port->name, DType::boolean, Shape()};
    for (op_graph::Port* port : {&body->inputs[2], &body->outputs[1]}) *port = {port->name, DType::int32, Shape()};
    for (std::size_t i = 1; i < body_.outputs.size(); ++i)
      describe_port(body->outputs[1 + i], body_.values[body_.outputs[i]]);
    Names inputs{count_, as_scalar(w_, w_.in(1), DType::boolean), w_.number(0, DType::int32)};
    for (std::size_t i = 0; i < carried_; ++i) {
      describe_port(body->inputs[3 + i], w_.input(2 + i));
      inputs.push_back(w_.in(2 + i));
    }
    op_graph::OpNode& node = w_.add_many("Loop", inputs, w_.node().outputs.size());
    node.graphs["body"] = body;
    const Names results = node.outputs;
    for (std::size_t i = 0; i < results.size(); ++i)
      w_.out(i > carried_ ? whole_stack(results[i], w_.output(i)) : results[i], false, i);
  }

 private:
  Names bind(Writer& part) {
    Names names{part.fresh_name("step"), condition_ = part.fresh_name("condition"), trips_ = part.fresh_name("trips")};
    const std::string index = parts_.reverse
                                  ? part.add("Sub", {part.add("Sub", {count_, part.number(1, DType::int64)}), names[0]})
                                  : names[0];
    if (body_.inputs[0] != no_index) part.set(body_.inputs[0], part.cast_to(index, DType::int32));
    for (std::size_t i = 0; i < carried_; ++i)
      part.set(body_.inputs[1 + i], names.emplace_back(part.fresh_name("carried")));
    for (std::size_t i = carried_; i < carried_ + parts_.sequences.size(); ++i) {
      if (w_.input(2 + i).rank() == 0) throw ValueError("the gradient of a loop without a bound");
      part.set(body_.inputs[1 + i], part.add("Gather", {w_.in(2 + i), index}));
    }
    bind_shared(w_, part, body_, parts_.invariants.size());
    return names;
  }

  Names finish(Writer& part) const {
    Names names{
        body_.outputs[0] == no_index ? condition_ : as_scalar(part, part.name(body_.outputs[0]), DType::boolean),
        part.add("Add", {trips_, part.number(1, DType::int32)})};
    for (std::size_t i = 1; i < body_.outputs.size(); ++i) names.push_back(part.name(body_.outputs[i]));
    return names;
  }

  /// ONNX stacks only the steps that ran, in the order in which they did.
  std::string whole_stack(const std::string& entries, const TracedValue& like) {
    if (like.rank() == 0) throw ValueError("the gradient of a loop without a bound");
    const std::string missing =
        w_.add("Sub", {w_.sizes({like.size(0)}), w_.add("Shape", {entries}, Config::object({{"end", 1}}))});
    const std::string amounts = w_.add("Concat", {w_.integers({0}), missing}, Config::object({{"axis", 0}}));
    const std::string padded = w_.add("Pad", {entries, amounts, "", w_.integers({0})});
    if (!parts_.reverse) return padded;
    return w_.add("Slice", {padded, w_.integers({-1}), w_.integers({std::numeric_limits<std::int64_t>::min()}),
                            w_.integers({0}), w_.integers({-1})});
  }

  Writer& w_;
  const LoopParts& parts_;
  std::size_t carried_;
  TracedGraph body_;
  std::string count_;
  std::string condition_;
  std::string trips_;
};

/// The inputs are the stack, the index and the element.
void write_array_element(Writer& w) {
  const std::string index = w.add("Reshape", {w.cast_to(w.in(1), DType::int64), w.integers({1, 1})});
  w.out(w.add("ScatterND", {w.in(0), index, w.add("Unsqueeze", {w.in(2), w.integers({0})})}));
}

}  // namespace

void add_control_translations(Translations& table) {
  table.insert({{"Cond", write_cond},
                {"Loop", [](Writer& w) { LoopWriter(w).write(); }},
                {"TensorArrayWrite", write_array_element}});
}

}  // namespace tinyml::detail::onnx
