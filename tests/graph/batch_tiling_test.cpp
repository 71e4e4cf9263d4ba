// Tiles of the batch, seen through results, memory and execution records.
#include <catch2/catch.hpp>
#include <random>

#include "support/check_op.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// A network of ops that keep rows apart and ops that mix them, with its gradients. Its weights come from `seed`.
Tensors random_network(const Tensor& images, unsigned seed) {
  std::mt19937 generator(seed);
  GradientTape tape;
  Tensors weights;
  const auto weight = [&](const Shape& shape) {
    const double limit = std::sqrt(3.0 / static_cast<double>(shape.slice(0, -1).elements()));
    tape.watch(weights.emplace_back(uniform_data(shape, generator(), -limit, limit)));
    return weights.back();
  };
  const std::int64_t channels = images.dim(-1);
  Tensors values{tanh(conv2d(images, weight({1, 1, channels, channels})))};
  for (int step = 0; step < 9; ++step) {
    const Tensor x = values.back();
    const Tensor earlier = values[generator() % values.size()];
    const Padding same = Padding::same;
    switch (generator() % 12) {
      case 0:
        values.push_back(tanh(conv2d(x, weight({3, 3, channels, channels}), {.padding = same}) + weight({channels})));
        break;
      case 1: values.push_back(depthwise_conv(x, weight({3, 3, channels, 1}), {.padding = same})); break;
      case 2: values.push_back(matmul(x, weight({channels, channels})) + earlier); break;
      case 3: values.push_back(x - mean(x, 0)); break;
      case 4: values.push_back(x * sigmoid(mean(earlier, {1, 2}, {.keepdims = true}))); break;
      case 5: values.push_back(flip(x, static_cast<int>(generator() % 2)) + earlier); break;
      case 6: values.push_back(softmax(swapaxes(x, 1, 2)) * 4); break;
      case 7: values.push_back(layer_norm(x, weight({channels}), weight({channels}))); break;
      case 8: values.push_back(slice(concatenate({x, earlier}, -1), -1, {3, 3 + channels})); break;
      case 9: values.push_back(reshape(swapaxes(x, 0, 1), x.shape())); break;
      case 10: values.push_back(matmul(matmul(x, swapaxes(earlier, -1, -2)), x) * 0.01); break;
      default: values.push_back(average_pool(x, {.pool_size = 3, .strides = 1, .padding = same})); break;
    }
  }
  Tensors results = tape.gradient(sum(square(values.back())), weights);
  results.push_back(values.back());
  results.push_back(values[4]);
  return results;
}

/// Offers to take its input by columns, yet counts on rows without gaps.
struct LastRow {
  static constexpr std::string_view name = "LastRow";

  static TensorSpec infer(SpecSpan inputs) { return {DType::float32, {inputs[0].shape[1]}}; }
  static BatchSplits batch_splits(SpecSpan /*inputs*/) { return {{.input_axes = {1}}}; }
  static void reference(const KernelCall& call) { run(call); }
  static void run(const KernelCall& call) {
    const std::int64_t columns = call.output().size();
    std::copy_n(call.input().data<float>() + call.input().size() - columns, columns, call.output().data<float>());
  }
};

}  // namespace

TEST_CASE("random networks and their gradients are the same with all passes and with none", "[graph]") {
  const RuntimeGuard guard;
  const auto seed = static_cast<unsigned>(GENERATE(range(0, 24)));
  set_num_threads(static_cast<int>(1 + seed % 3));
  CAPTURE(seed);
  const Tensor images = uniform_data({seed % 2 == 0 ? 12 : 17, 12, 12, seed % 4 < 2 ? 12 : 24}, seed);
  const auto body = [&](TensorSpan x) { return random_network(x[0], seed); };
  const Tensors expected = body(images);
  const GraphFunction::Results actual = GraphFunction(body).run(images);
  // A gradient sums thousands of terms in another order, and they may cancel, so the largest one sets the scale.
  double gradient_scale = 1;
  for (std::size_t i = 0; i + 2 < expected.size(); ++i)
    gradient_scale = std::max(gradient_scale, max(abs(expected[i])).item<double>());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string mismatch =
        describe_mismatch(actual[i], expected[i], 1e-4, i + 2 < expected.size() ? gradient_scale / 10 : 1);
    CAPTURE(i, mismatch);
    CHECK(mismatch.empty());
  }
}

TEST_CASE("a tiled graph holds one tile of its inner values, and each op keeps its own record", "[graph]") {
  const RuntimeGuard guard;
  set_num_threads(GENERATE(1, 2));
  const Variable widen(uniform_data({3, 3, 2, 32}));
  const Variable narrow(uniform_data({1, 1, 32, 2}));
  const GraphFunction compiled(
      [&](TensorSpan x) { return Tensors{conv2d(relu(conv2d(x[0], widen, {}, "widen")), narrow, {}, "narrow")}; });
  const Tensor images = uniform_data({64, 34, 34, 2});
  TraceRecorder recorder;
  static_cast<void>(compiled.run(images));
  const Trace trace = recorder.finish();
  CHECK(trace.arena_bytes < 64 * 32 * 32 * 32 * 4 / 3);
  std::vector<std::string> timed;
  for (const detail::Execution& execution : trace.executions) {
    if (execution.duration.count() > 0) timed.push_back(execution.node->name);
  }
  CHECK(timed == std::vector<std::string>{"widen", "narrow"});
}

TEST_CASE("tiles that go to whichever thread is free give the same bits each time", "[graph]") {
  const RuntimeGuard guard;
  set_num_threads(GENERATE(2, 3));
  const Tensor images = uniform_data({61, 96, 96, 2}, 1);
  const Tensor widen = uniform_data({3, 3, 2, 32}, 2);
  const auto body = [&](TensorSpan x) -> Tensors { return {max_pool(relu(conv2d(x[0], widen)), {.pool_size = 4})}; };
  const GraphFunction graph(body);
  const Tensor first = graph.run(images)[0];
  CHECK(describe_mismatch(first, body(images)[0], 1e-4).empty());
  for (int turn = 0; turn < 3; ++turn) CHECK(graph.run(images)[0].to_vector<float>() == first.to_vector<float>());
}

TEST_CASE("padding, pooling, dropout and a loss give the same in tiles", "[graph]") {
  const RuntimeGuard guard;
  set_num_threads(GENERATE(2, 3));
  const auto body = [](TensorSpan in) {
    GradientTape tape;
    const Tensors weights{in[2], in[3]};
    for (const Tensor& weight : weights) tape.watch(weight);
    const Tensor padded = pad(in[0], {{0, 0}, {1, 1}, {2, 1}, {0, 0}}, {PadMode::reflect});
    const Tensor pooled = max_pool(relu(conv2d(padded, in[2])));
    const Tensor scaled = batch_norm(pooled, in[4], in[4], in[4], in[4]);
    const Tensors halves = split(dropout(scaled, {.rate = 0.3, .seed = 1}), 2, -1);
    const Tensor losses = softmax_cross_entropy(in[1], matmul(flatten(halves[0] - halves[1], 1), in[3]));
    Tensors results = tape.gradient(mean(losses), weights);
    results.push_back(losses);
    return results;
  };
  const Tensors inputs{uniform_data({47, 16, 16, 2}, 1), uniform_data({47, 3}, 2, 0, 1), uniform_data({3, 3, 2, 8}, 3),
                       uniform_data({256, 3}, 4, -0.05, 0.05), uniform_data({8}, 5, 0.5, 1)};
  const Tensors expected = body(inputs);
  const GraphFunction::Results actual = GraphFunction(body).run(inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], 1e-4));
}

TEST_CASE("an op that takes no strides never gets a tile with gaps", "[graph]") {
  const RuntimeGuard guard;
  set_num_threads(2);
  const Tensor x = uniform_data({512, 512});
  const GraphFunction compiled([](TensorSpan in) { return Tensors{-apply(LastRow{}, in[0])}; });
  CHECK_THAT(compiled.run(x).front(), AllClose(-take(x, -1, 0), 0));
}

}  // namespace tinyml::testing
