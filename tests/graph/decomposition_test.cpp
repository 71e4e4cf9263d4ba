// The pass that decomposes ops, and the decompositions of the library's ops.
#include <catch2/catch.hpp>

#include "graph/control/control_ops.hpp"
#include "graph/passes/passes.hpp"
#include "graph/trace/traced_nodes.hpp"
#include "graph/trace/tracing.hpp"
#include "ops/nn/attention_op.hpp"
#include "support/data.hpp"
#include "support/decomposed_ops.hpp"
#include "support/matchers.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

using detail::Graph;
using detail::GraphNode;

Graph traced_on(const Tensors& inputs, const GraphFunction::Body& body) {
  detail::Signature signature;
  for (const Tensor& input : inputs) signature.emplace_back(input.spec());
  return detail::trace_call(body, signature).graph;
}

Tensors results_of_graph(const Graph& graph, const Tensors& inputs) {
  const GraphFunction compiled([&](TensorSpan x) {
    Tensors values(graph.specs.size());
    for (std::size_t i = 0; i < x.size(); ++i) values[graph.inputs[i]] = x[i];
    const auto at = [&](const std::vector<detail::ValueId>& ids) {
      Tensors picked;
      for (const detail::ValueId id : ids) picked.push_back(values[id]);
      return picked;
    };
    for (const GraphNode& node : graph.nodes) {
      if (node.kind == GraphNode::Kind::constant) values[node.outputs.front()] = node.constant;
      if (node.kind != GraphNode::Kind::op) continue;
      const detail::TensorList results = detail::apply_op(*node.op, at(node.inputs), {});
      for (std::size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = results[i];
    }
    return at(graph.outputs);
  });
  const GraphFunction::Results results = compiled.run(inputs);
  return {results.begin(), results.end()};
}

int count_ops_named(const Graph& graph, std::string_view name) {
  int count = 0;
  for (const GraphNode& node : graph.nodes) {
    if (node.kind != GraphNode::Kind::op) continue;
    count += node.op->name() == name ? 1 : 0;
    for (const Graph* inner : detail::subgraphs_of(node)) count += count_ops_named(*inner, name);
  }
  return count;
}

void decompose_all(Graph& graph) {
  detail::decompose_ops(graph, [](const Graph& /*graph*/, const GraphNode& /*node*/) { return true; });
}

/// Each op that `body` calls last for one of its results must have a decomposition, which must give those results.
void check_decomposed(const Tensors& inputs, const GraphFunction::Body& body, double tolerance = 1e-5) {
  Graph graph = traced_on(inputs, body);
  const Graph whole = graph;
  decompose_all(graph);
  const Tensors expected = body(inputs);
  const Tensors actual = results_of_graph(graph, inputs);
  const detail::ValueUses uses(whole);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const GraphNode& maker = whole.nodes[uses.producer[whole.outputs[i]]];
    CAPTURE(i, maker.op->name(), inputs.front().dtype());
    CHECK(std::ranges::count(graph.nodes, maker.op, &GraphNode::op) == 0);
    CHECK_THAT(actual[i], AllClose(expected[i], tolerance));
  }
}

TEST_CASE("the decompositions of the ops that move elements give the same elements", "[decomposition]") {
  const DType dtype = GENERATE(DType::boolean, DType::uint8, DType::int64, DType::float32);
  const Tensor values = integer_data({3, 5, 4}, 1, 0, dtype == DType::boolean ? 2 : 200, dtype);
  const Tensor ids = integer_data({3, 2, 4}, 2, -5, 5);
  check_decomposed(
      {values, ids},
      [](TensorSpan in) -> Tensors {
        const Tensor& x = in[0];
        return {roll(x, -2, {1, 2}),
                roll(x, 7),
                roll(x, 10, 1),
                repeat(x, 3, 1),
                flip(x, {0, 2}),
                tril(x, 1),
                triu(x, -2),
                pad(x, {{0, 0}, {2, 1}, {0, 5}}, {PadMode::wrap}),
                pad(x, {{1, 0}, {0, 2}, {1, 0}}, {PadMode::edge}),
                pad(x, {{0, 0}, {7, 2}, {1, 0}}, {PadMode::reflect}),
                slice_update(x, {{}, {1, 4, 2}, {.step = -1}}, slice(x, 1, {0, 1})),
                slice_update(x, {{1, 1}}, x[0]),
                take_along_axis(x, in[1], 1),
                one_hot(in[1], 3, {.axis = 1, .dtype = x.dtype()}),
                scatter_add(x, tensor({0, -1, 0}), slice(x, 1, {0, 3}), 1),
                argmax(x, {0, 2}),
                argmin(x, {}, {.keepdims = true})};
      },
      0);
  check_decomposed({values}, [](TensorSpan x) -> Tensors { return {argsort(x[0], 1)}; });
}

TEST_CASE("the decompositions of the ops of networks give their results", "[decomposition]") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const Tensors inputs{normal_data({2, 5, 4, 3}, 1, dtype), uniform_data({3}, 2, 0.5, 2, dtype),
                       normal_data({3, 2, 3, 3}, 3, dtype)};
  check_decomposed(
      inputs,
      [](TensorSpan in) -> Tensors {
        const Tensor& x = in[0];
        const Tensor& gain = in[1];
        const Tensor& filter = in[2];
        return {softmax(x * 100),
                log_softmax(x, {2, 3}),
                layer_norm(x, gain, -gain),
                rms_norm(x, gain),
                batch_norm(x, gain, -gain, gain / 2, gain),
                resize(x, {5, 7}, {Interpolation::bicubic, true}),
                depthwise_conv(x, slice(filter, 3, {0, 1}), {2, Padding::same}),
                conv_transpose(x, filter, {2, Padding::same}),
                conv_transpose(x, filter, {{4, 1}}),
                conv_transpose(x, filter, {.dilation_rate = 2})};
      },
      dtype == DType::float32 ? 1e-5 : 1e-12);
}

TEST_CASE("the decomposition of attention gives its output and its statistics", "[decomposition]") {
  const bool causal = GENERATE(false, true);
  const bool masked = GENERATE(false, true);
  const std::optional<std::int64_t> window = GENERATE(std::optional<std::int64_t>(), std::optional<std::int64_t>(2));
  Tensors inputs{normal_data({2, 6, 4, 3}, 1), normal_data({2, 4, 2, 3}, 2), normal_data({2, 4, 2, 5}, 3)};
  if (masked) inputs.push_back(integer_data({2, 1, 6, 4}, 4, 0, 2, DType::boolean));
  check_decomposed(inputs,
                   [&](TensorSpan x) { return tinyml::apply(detail::Attention{{0.4, causal, window, masked}}, x); });
}

TEST_CASE("the pass repeats on what a decomposition gives, goes into subgraphs, and leaves other ops alone",
          "[decomposition]") {
  const Tensors inputs{normal_data({3, 4})};
  const auto body = [](TensorSpan x) -> Tensors {
    const Tensor looped = while_loop([](const Tensor& y) { return max(y) > 0.1; },
                                     [](const Tensor& y) { return tinyml::apply(Halved{.times = 1}, y); }, x[0]);
    const Tensor picked =
        cond(sum(x[0]) > -100, [&] { return tinyml::apply(Halved{.times = 2}, x[0]); }, [&] { return x[0]; });
    return {tinyml::apply(Halved{.times = 3}, softmax(x[0])), tinyml::apply(Halved{.times = 0}, x[0]), looped, picked};
  };
  Graph graph = traced_on(inputs, body);
  REQUIRE(count_ops_named(graph, "Halved") == 4);
  detail::decompose_ops(graph,
                        [](const Graph& /*graph*/, const GraphNode& node) { return node.as<Halved>() != nullptr; });
  CHECK(count_ops_named(graph, "Halved") == 0);
  CHECK(count_ops_named(graph, "Softmax") == 1);
  const Tensors expected = body(inputs);
  const Tensors actual = results_of_graph(graph, inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i]));
}

TEST_CASE("a decomposed op keeps its node in profiles, and its float ops count once", "[decomposition]") {
  Graph graph = traced_on({zeros({3, 4})}, [](TensorSpan x) -> Tensors { return {log_softmax(x[0], -1, "shares")}; });
  const detail::NodeInfoPointer original = graph.nodes.back().info;
  decompose_all(graph);
  CHECK(graph.nodes.back().info == original);
  std::int64_t float_ops = 0;
  for (const detail::NodeInfoPointer& info : detail::traced_nodes(graph)) {
    if (info->kind != NodeKind::op) continue;
    CHECK(info->name.starts_with(original->name));
    float_ops += info->float_ops.value_or(0);
  }
  CHECK(float_ops == original->float_ops);
}

TEST_CASE("a decomposition that is circular, or that does not fit its op, is refused", "[decomposition]") {
  const auto decompose = [](Halved::Flaw flaw) {
    Graph graph = traced_on({zeros({3})}, [&](TensorSpan x) -> Tensors { return {tinyml::apply(Halved{1, flaw}, x)}; });
    decompose_all(graph);
  };
  CHECK_ERROR(decompose(Halved::Flaw::circular), ValueError, "Halved", "leads back to itself");
  CHECK_ERROR(decompose(Halved::Flaw::wrong_shape), ValueError, "Halved", "shapes");
}

}  // namespace
}  // namespace tinyml::testing
