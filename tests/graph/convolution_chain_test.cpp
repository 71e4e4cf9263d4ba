// Depthwise convolutions that run line by line with their neighbours, seen through results and execution records.
#include <catch2/catch.hpp>
#include <random>

#include "platform/processors.hpp"
#include "support/check_op.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// Images of this height, and so many floats to a line, are too large for the cache.
std::int64_t tall_for(std::int64_t line_floats) { return detail::level2_cache_bytes() / 4 / line_floats + 9; }

/// Blocks of up to three convolutions, with windows, strides and what follows each drawn from `seed`.
Tensors random_blocks(Tensor x, unsigned seed) {
  std::mt19937 engine(seed);
  const auto draw = [&](std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine() % static_cast<std::uint64_t>(high - low + 1));
  };
  const auto weight = [&](const Shape& shape) { return uniform_data(shape, engine(), -0.4, 0.4); };
  const auto finish = [&](const Tensor& sums) {
    const Tensor biased = draw(0, 1) == 0 ? sums : sums + weight({sums.dim(-1)});
    return draw(0, 1) == 0 ? biased : relu6(biased);
  };
  const auto padding = [&] { return draw(0, 2) == 0 ? Padding::valid : Padding::same; };
  Tensors results;
  for (int block = 0; block < 2; ++block) {
    const std::int64_t wide = draw(40, 50);
    const std::int64_t first = draw(0, 2) == 0 ? draw(2, 3) : 1;
    Tensor y = finish(conv2d(x, weight({first, first, x.dim(-1), wide}), {.padding = padding()}));
    if (draw(0, 5) == 0) results.push_back(y);
    const std::int64_t stride = draw(1, 2);
    y = finish(
        depthwise_conv(y, weight({draw(1, 5), draw(2, 5), wide, 1}),
                       {.strides = stride, .padding = padding(), .dilation_rate = {stride == 1 ? draw(1, 2) : 1, 1}}));
    if (draw(0, 5) == 0) y = tanh(y);
    y = conv2d(y, weight({1, 1, wide, x.dim(-1)}));
    x = y.shape() == x.shape() ? y + x : finish(y);
  }
  results.push_back(x);
  return results;
}

}  // namespace

TEST_CASE("random blocks around a depthwise convolution are the same in lines and whole", "[graph]") {
  const RuntimeGuard guard;
  const auto seed = static_cast<unsigned>(GENERATE(range(0, 30)));
  set_num_threads(static_cast<int>(1 + seed % 3));
  CAPTURE(seed);
  const Tensor images = uniform_data({1 + seed % 4, tall_for(30 * 40) + seed, 31 + seed % 5, 1 + seed % 7}, seed);
  const auto body = [&](TensorSpan x) { return random_blocks(x[0], seed); };
  const GraphFunction::Results expected = GraphFunction(body, {.passes = {.batch_tiling = false}}).run(images);
  const GraphFunction::Results actual = GraphFunction(body).run(images);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], 1e-5));
}

TEST_CASE("an inverted-residual block never holds its wide images, and each convolution keeps its time", "[graph]") {
  const RuntimeGuard guard;
  set_num_threads(2);
  const Variable expand(uniform_data({1, 1, 4, 64})), filter(uniform_data({3, 3, 64, 1})),
      project(uniform_data({1, 1, 64, 4}));
  const GraphFunction block([&](TensorSpan x) {
    const Tensor wide = relu6(conv2d(x[0], expand, {}, "expand"));
    return Tensors{x[0] + conv2d(relu6(depthwise_conv(wide, filter, {.padding = Padding::same}, "filter")), project, {},
                                 "project")};
  });
  const Tensor images = uniform_data({GENERATE(1, 4), 2 * tall_for(32 * 64), 32, 4});
  TraceRecorder recorder;
  static_cast<void>(block.run(images));
  const Trace trace = recorder.finish();
  CHECK(trace.arena_bytes < images.dim(1) * 32 * 64 * 4 / 2);
  std::vector<std::string> timed;
  for (const detail::Execution& execution : trace.executions) {
    if (execution.duration.count() > 0 && execution.requested_bytes > 0) timed.push_back(execution.node->name);
  }
  CHECK(timed == std::vector<std::string>{"expand", "filter", "project"});
}

}  // namespace tinyml::testing
