// One trace of an imported graph serves for other sizes. An eager call, which sees only its own, is the reference.
#include <atomic>
#include <random>
#include <thread>

#include "model/model_runtime.hpp"
#include "support/matchers.hpp"
#include "support/onnx_nodes.hpp"
#include "tinyml/profiler/checks.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

using testing::OnnxNodes;

std::int64_t traces_of_inference(const Model& model) {
  return detail::ModelRuntime::of(model).inference().trace_count();
}

/// Each move takes a tensor of three axes to another, in a way that exporters spell with shape arithmetic.
class RandomSizedGraph {
 public:
  explicit RandomSizedGraph(unsigned seed) : random_(seed) {
    x_ = g.input("x", {open_dim, open_dim, pick(2) == 0 ? open_dim : 4});
    for (int moves = 1 + pick(5); moves > 0; --moves) x_ = pick(2) == 0 ? rearranged() : computed();
    g.output("y", x_);
    g.output("shape", g("Shape", {x_}));
  }

  OnnxNodes g;

 private:
  int pick(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  std::string sliced(const std::string& start, const std::string& end, int axis, int step = 1) {
    return g("Slice", {x_, start, end, g.integers({axis}), g.integers({step})});
  }
  std::string along(const std::string& values, int axis) {
    return g.with_axes(values, {(axis + 1) % 3, (axis + 2) % 3});
  }

  std::string rearranged() {
    const int axis = pick(3);
    const std::string size = g.sizes(x_, axis);
    const std::string other = g.sizes(x_, (axis + 1) % 3);
    switch (pick(16)) {
      case 14: {
        const std::string third = g("Ceil", {g("Div", {g.as_float(size), g.real(3)})});
        return sliced(g.integers({0}), g("Cast", {third}, Config::object({{"to", 7}})), axis);
      }
      case 15:
        return g.joined({sliced(g.integers({0}), g.integers({2}), axis), sliced(g.integers({0}), other, axis)}, axis);
      case 0: return g.transposed(x_, {1, 2, 0});
      case 1: return g.transposed(x_, {0, 2, 1});
      case 2: return g("Reshape", {x_, g.joined({other, size, g.integers({-1})})});
      case 3: return g("Reshape", {x_, g.joined({size, g.integers({-1, 2 + pick(3)})})});
      case 4: return g("Reshape", {g("Tanh", {g("Flatten", {x_}, Config::object({{"axis", 2}}))}), g("Shape", {x_})});
      case 5: return sliced(g.integers({pick(7) - 3}), g.integers({pick(12) - 4}), axis);
      case 6: return sliced(g("Div", {size, g.integers({2})}), size, axis);
      case 7: return sliced(g("Sub", {size, other}), g.integers({INT64_MAX}), axis, 1 + pick(2));
      case 8: return sliced(g("Neg", {other}), g.integers({INT64_MIN}), axis, -1);
      case 9: return g.joined({x_, sliced(g.integers({1}), other, axis)}, axis);
      case 10: return g("Pad", {x_, g.integers({pick(3), pick(3) - 1}), "", g.integers({axis})});
      case 11: return g("Tile", {x_, pick(2) == 0 ? g.integers({1, 2, 1}) : g.joined({g.integers({1, 1}), size})});
      case 12: return g.with_axes(g("Gather", {x_, g("Sub", {g.size(x_, 0), g.integer(1 + pick(2))})}), {axis});
      default: return g("Expand", {sliced(g.integers({0}), g.integers({1}), 0), g.joined({size, g.integers({1, 1})})});
    }
  }

  std::string computed() {
    const int axis = pick(3);
    const std::string size = g.size(x_, axis);
    const Config on_axis = Config::object({{"axis", axis}});
    const Config window = Config::object(
        {{"kernel_shape", Shape{2 + pick(2)}}, {"strides", Shape{1 + pick(2)}}, {"pads", Shape{pick(2), pick(2)}}});
    switch (pick(15)) {
      case 14: {
        // These two are equal for a size of 4.
        const std::string root = g("Sqrt", {g.as_float(size)});
        return g("Sub", {g("Mul", {x_, root}), g("Mul", {x_, g("Mul", {g.as_float(size), g.real(0.5)})})});
      }
      case 0: return g("Add", {x_, along(g.as_float(g.range(g.integer(0), size)), axis)});
      case 1: return g("Div", {x_, g("Sqrt", {g.as_float(size)})});
      case 2: return g("Softmax", {x_}, on_axis);
      case 3: return g("Sub", {x_, g("ReduceMean", {x_, g.integers({axis})})});
      case 4: return g("MatMul", {x_, g.transposed(x_, {0, 2, 1})});
      case 5: {
        const std::string table = g.constant(random::normal({7}, {.seed = 1}));
        return g("Mul", {x_, along(g("Slice", {table, g.integers({0}), g.sizes(x_, axis)}), axis)});
      }
      case 6: {
        const std::string rows = along(g.range(g.size(x_, 0), g("Add", {g.size(x_, 0), g.size(x_, 1)})), 1);
        return g("Where", {g("Less", {rows, along(g.range(g.integer(0), g.size(x_, 2)), 2)}), g.real(-1), x_});
      }
      case 7: return g("Where", {g("Greater", {size, g.integer(4)}), x_, g("Neg", {x_})});
      case 8: return g("Add", {x_, g("Trilu", {g("Exp", {g("ConstantOfShape", {g("Shape", {x_})})})})});
      case 9: return g("MaxPool", {x_}, window);
      case 10: return g("AveragePool", {x_}, Config(window).set("count_include_pad", pick(2)));
      case 11: {
        const std::string line = g("ReduceMax", {x_, g.integers({1})});
        return g("Conv",
                 {line, g.constant(random::normal({3, 1, window.at("kernel_shape").as_shape()[0]}, {.seed = 2}))},
                 window);
      }
      case 12: return g.as_float(g("ArgMax", {x_}, Config(on_axis).set("select_last_index", 1)));
      default: {
        const std::string last =
            g("Gather", {g.constant(random::normal({9}, {.seed = 3})), g("Sub", {size, g.integer(1)})});
        return g("Add", {g("CumSum", {x_, g.integer(axis)}), last});
      }
    }
  }

  std::mt19937 random_;
  std::string x_;
};

/// ids [batch, steps] -> [batch, steps, 12], with a table of 40 positions and a causal mask made from the shape.
Model small_encoder() {
  OnnxNodes g;
  const std::string ids = g.input("ids", {open_dim, open_dim}, DType::int64);
  const std::string steps = g.range(g.integer(0), g.size(ids, 1));
  const std::string x = g("Add", {g("Gather", {g.constant(random::normal({50, 12}, {.seed = 1})), ids}),
                                  g("Gather", {g.constant(random::normal({40, 12}, {.seed = 2})), steps})});
  const std::string heads =
      g.transposed(g("Reshape", {x, g.joined({g("Shape", {ids}), g.integers({-1, 6})})}), {0, 2, 1, 3});
  const std::string seen = g("GreaterOrEqual", {g.with_axes(steps, {1}), steps});
  const std::string scores = g("Add", {g("MatMul", {heads, g.transposed(heads, {0, 1, 3, 2})}),
                                       g("Where", {seen, g.real(0), g.real(-3.4e38F)})});
  const std::string mixed = g.transposed(g("MatMul", {g("Softmax", {scores}), heads}), {0, 2, 1, 3});
  g.output("y",
           g("MatMul", {g("Reshape", {mixed, g("Shape", {x})}), g.constant(random::normal({12, 12}, {.seed = 3}))}));
  return g.load();
}

Tensor some_ids(std::int64_t batch, std::int64_t steps) {
  return cast(random::integers({batch, steps}, 0, 50, {.seed = batch + steps}), DType::int64);
}

}  // namespace

TEST_CASE("random graphs with shape arithmetic give at each size what an eager call gives", "[onnx][sizes]") {
  const char* const asked = std::getenv("TINYML_RANDOM_CASES");
  const unsigned count = asked == nullptr ? 150 : static_cast<unsigned>(std::stoul(asked));
  std::int64_t calls = 0;
  std::int64_t traces = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    const Model model = RandomSizedGraph(seed).g.load();
    std::mt19937 random(seed);
    for (int call = 0; call < 30; ++call) {
      // Small sizes often equal one another, or a constant, by chance.
      Shape shape = model.input_specs().front().shape;
      for (std::int64_t& size : shape) {
        if (size == open_dim)
          size = seed % 3 == 0 && &size == shape.begin()
                     ? 1
                     : 1 + static_cast<std::int64_t>(random() % (call % 2 == 0 ? 6 : 14));
      }
      CAPTURE(seed, call, shape);
      const Tensor x = random::normal(shape, {.seed = call});
      Tensors expected;
      try {
        expected = model.call_all(x);
      } catch (const Error&) {
        CHECK_THROWS_AS(model.predict_all_on_batch(x), Error);
        continue;
      }
      const GraphFunction::Results outputs = model.predict_all_on_batch(x);
      REQUIRE_THAT(outputs[0], testing::AllClose(expected[0], 1e-3));
      REQUIRE(outputs[1].to_vector<std::int64_t>() == expected[1].to_vector<std::int64_t>());
      ++calls;
    }
    traces += traces_of_inference(model);
  }
  CHECK(calls > std::int64_t{20} * count);
  CHECK(traces < calls * 3 / 4);
}

TEST_CASE("an encoder is traced once for all its batches and lengths", "[onnx][sizes]") {
  const Model model = small_encoder();
  for (const auto& [batch, steps] : {std::pair(5, 17), {7, 40}, {2, 2}, {12, 6}, {3, 12}, {5, 18}, {5, 17}}) {
    CAPTURE(batch, steps);
    CHECK_THAT(model.predict(some_ids(batch, steps)), testing::AllClose(model(some_ids(batch, steps))));
  }
  CHECK(traces_of_inference(model) == 1);
  CHECK_ERROR(model.predict(some_ids(5, 41)), IndexError, "40");
  CHECK_THAT(model.predict(some_ids(5, 19)), testing::AllClose(model(some_ids(5, 19))));
}

TEST_CASE("a slice at an open size is not merged with a fixed one that equals it by chance", "[onnx][sizes]") {
  OnnxNodes g;
  const std::string x = g.input("x", {1, 16});
  const std::string start = g.sizes(g.input("other", {open_dim}), 0);
  g.graph.nodes.push_back(
      {"split", "Split", {x}, {"a", "b", "c", "d"}, Config::object({{"axis", 1}, {"num_outputs", 4}})});
  g.output("y", g("Sub", {g("Slice", {x, start, g("Add", {start, g.integers({4})}), g.integers({1})}), "c"}));
  const Model model = g.load();
  for (const std::int64_t size : {8, 5}) {
    CHECK_THAT(model.predict_on_batch({reshape(arange(16, DType::float32), {1, 16}), zeros({size})}),
               testing::AllClose(full({1, 4}, static_cast<double>(size - 8))));
  }
}

TEST_CASE("a branch that a size decides is the only one that is traced", "[onnx][sizes]") {
  const bool by_range = GENERATE(false, true);
  OnnxNodes g;
  const std::string x = g.input("x", {open_dim});
  const std::string size =
      by_range ? g("ReduceMax", {g.range(g.integer(0), g("Add", {g.size(x, 0), g.integer(1)}))}) : g.size(x, 0);
  const std::string y = g("If", {g("Greater", {g.as_float(size), g.real(8.5)})});
  for (const auto& [name, index] : {std::pair("then_branch", 8), std::pair("else_branch", 0)}) {
    const detail::op_graph::OpGraph branch{
        name, {}, {{"entry"}}, {{"index", scalar(std::int64_t{index})}}, {{"", "Gather", {x, "index"}, {"entry"}}}};
    g.graph.nodes.back().graphs[name] = std::make_shared<detail::op_graph::OpGraph>(branch);
  }
  g.output("y", y);
  const Model model = g.load();
  for (const std::int64_t count : {7, 20, 6, 21})
    CHECK(model.predict_on_batch(arange(count, DType::float32)).item<float>() == (count > 8 ? 8 : 0));
  CHECK(traces_of_inference(model) == (by_range ? 4 : 2));
}

TEST_CASE("a Runner's plans do not each keep a mask", "[onnx][sizes][runner]") {
  OnnxNodes g;
  const std::string x = g.input("x", {open_dim});
  const std::string steps = g.range(g.integer(0), g.size(x, 0));
  g.output("y", g("MatMul", {g.as_float(g("GreaterOrEqual", {g.with_axes(steps, {1}), steps})), x}));
  Runner runner(g.load(), Shape{1000}, {.smallest = {Shape{2}}});  // Those would take 1.3 GB.
  REQUIRE(runner.resize({3}) == RunStatus::ok);
  std::vector<float> y(3);
  REQUIRE(runner.run(std::vector<float>{1, 2, 4}, y) == RunStatus::ok);
  CHECK(y == std::vector<float>{1, 3, 7});
}

TEST_CASE("a bound graph reads the weights as they are now", "[onnx][sizes]") {
  const Model model = small_encoder();
  for (const std::int64_t steps : {17, 18, 19, 20}) {
    CHECK_THAT(model.predict(some_ids(1, steps)), testing::AllClose(model(some_ids(1, steps))));
    for (const Variable& weight : model.weights()) weight.assign(weight * 0.75);
  }
  CHECK(traces_of_inference(model) == 1);
}

TEST_CASE("a profile of a bound graph has the sizes of its call", "[onnx][sizes][profiler]") {
  const Model model = small_encoder();
  for (const std::int64_t steps : {17, 18, 19}) static_cast<void>(model.predict(some_ids(1, steps)));
  const auto float_ops = [](const Model& of) {
    return testing::profile_of([&] { return of.predict(some_ids(1, 19)); }).root.total.float_ops;
  };
  CHECK(float_ops(model) == float_ops(small_encoder()));
  CHECK(traces_of_inference(model) == 1);
}

TEST_CASE("threads bind one model to sizes of their own", "[onnx][sizes]") {
  const Model model = small_encoder();
  Tensors expected;
  for (std::int64_t steps = 1; steps <= 40; ++steps) expected.push_back(model(some_ids(1, steps)));
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (const std::size_t stride : {1U, 7U, 13U}) {
      threads.emplace_back([&, stride] {
        for (std::size_t call = 0; call < 200; ++call) {
          const Tensor& wanted = expected[call * stride % expected.size()];
          if (!(max(abs(model.predict(some_ids(1, wanted.dim(1))) - wanted)).item<float>() < 1e-3)) ++wrong;
        }
      });
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a Runner takes any sizes from its smallest to its largest", "[onnx][sizes][runner]") {
  const Model model = small_encoder();
  Runner runner(model, {3, 20}, {.smallest = {{1, 1}}});
  for (const auto& [batch, steps] : {std::pair(3, 20), {1, 1}, {2, 6}, {3, 1}, {1, 12}, {2, 19}}) {
    CAPTURE(batch, steps);
    REQUIRE(runner.resize({batch, steps}) == RunStatus::ok);
    CHECK(runner.resize({batch, 21}) == RunStatus::wrong_buffers);
    CHECK_THAT(std::string(runner.error()), Catch::Contains("from [1, 1] to [3, 20]"));
    Runner copy = runner.clone();
    std::vector<float> y(static_cast<std::size_t>(batch * steps * 12));
    REQUIRE(copy.run(some_ids(batch, steps).to_vector<std::int64_t>(), y) == RunStatus::ok);
    CHECK_THAT(tensor(y, copy.output_specs()[0].shape), testing::AllClose(model(some_ids(batch, steps))));
  }
  CHECK_THROWS_AS(Runner(model, {3, 20}, {.smallest = {{4, 1}}}), ShapeError);
  CHECK_THROWS_AS(Runner(model, {100000, 20}, {.smallest = {{1, 1}}}), ValueError);
  CHECK(Runner(model, {3, 20}).resize({3, 19}) == RunStatus::wrong_buffers);
}

}  // namespace tinyml
