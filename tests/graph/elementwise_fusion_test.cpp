// The elementwise fusion pass, seen through results and execution records.
#include <catch2/catch.hpp>
#include <random>

#include "graph/kernel_calls.hpp"
#include "support/check_op.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {
namespace {

/// Takes a matrix, another, a row, a column and a scalar. It mostly extends recent values, to make long chains.
Tensors random_expressions(TensorSpan inputs, unsigned seed) {
  std::mt19937 generator(seed);
  Tensors values = inputs.to_vector();
  const auto pick = [&] {
    const std::size_t back = generator() % 3 == 0 ? values.size() : 3;
    return values[values.size() - 1 - generator() % back];
  };
  Tensors outputs;
  for (int step = 0; step < 50; ++step) {
    const Tensor a = pick();
    const Tensor b = pick();
    const Tensor c = pick();
    switch (generator() % 12) {
      case 0: values.push_back(a + b); break;
      case 1: values.push_back(a * b); break;
      case 2: values.push_back(a - 0.25); break;
      case 3: values.push_back(tanh(a)); break;
      case 4: values.push_back(maximum(a, b)); break;
      case 5: values.push_back(where(a > b, c, a * a)); break;
      case 6: values.push_back(cast(a < b || !c, DType::float32)); break;
      case 7: values.push_back(a / (abs(b) + 1)); break;
      case 8: values.push_back(a.rank() == 0 ? a : flip(a, 0)); break;
      case 9: values.push_back(a.rank() == 0 ? a : max(a, -1, {.keepdims = true})); break;
      case 10: values.push_back(cast(cast(a * 3, DType::int32), DType::float32) - b); break;
      default: outputs.push_back(generator() % 2 == 0 ? a >= b : a); break;
    }
  }
  outputs.push_back(values.back());
  return outputs;
}

}  // namespace

TEST_CASE("fused graphs give the bits of eager code on random expressions", "[graph][fusion]") {
  const RuntimeGuard guard;
  const std::vector<Shape> shapes{{1, 1}, {3, 5}, {16, 16}, {67, 33}, {5, 1100}, {700, 8}};
  std::size_t fused_calls = 0;
  std::size_t unfused_calls = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Shape& shape = shapes[seed % shapes.size()];
    CAPTURE(seed);
    set_instruction_set(instruction_sets()[seed / shapes.size() % instruction_sets().size()]);
    set_num_threads(seed % 5 == 0 ? 3 : 1);
    const Tensors inputs{uniform_data({}, 1), uniform_data({shape[0], 1}, 2), uniform_data({shape[1]}, 3),
                         uniform_data(shape, 4), uniform_data(shape, 5)};
    const auto body = [&](TensorSpan arguments) { return random_expressions(arguments, seed); };
    const GraphFunction fused(body, {.passes = {.dead_code = seed % 4 != 0}});
    const GraphFunction unfused(body, {.passes = {.dead_code = seed % 4 != 0, .elementwise_fusion = false}});
    const Tensors expected = body(inputs);
    const GraphFunction::Results actual = fused.run(inputs);
    for (std::size_t i = 0; i < expected.size(); ++i) REQUIRE_THAT(actual[i], AllClose(expected[i], 0));
    fused_calls += unfused_op_types(fused, inputs).size();
    unfused_calls += unfused_op_types(unfused, inputs).size();
  }
  CHECK(fused_calls * 3 < unfused_calls * 2);
}

TEST_CASE("a fused chain is charged to its costliest member, which the others name", "[graph][fusion]") {
  const auto compiled = function([](const Tensor& x) { return exp(x * 2, "costly") + 1; });
  const Tensor x = tensor({0.0f, 0.5f});
  TraceRecorder recorder;
  CHECK_THAT(compiled(x), AllClose({2}, {2, 3.718281828}));
  std::vector<std::string> members;
  for (const detail::Execution& execution : recorder.finish().executions) {
    if (execution.fused_into == nullptr) continue;
    CHECK(execution.fused_into->name == "costly");
    members.push_back(execution.node->op_type);
  }
  CHECK(members == std::vector<std::string>{"Mul", "Add"});
}

TEST_CASE("fusion stops where another op reads a value first", "[graph][fusion]") {
  const GraphFunction compiled([](TensorSpan x) {
    const Tensor e = exp(x[0] - 1);
    return Tensors{tanh(e / sum(e))};
  });
  CHECK(unfused_op_types(compiled, {uniform_data({9})}) == std::vector<std::string>{"Exp", "Sum", "Tanh"});
}

TEST_CASE("a fused hard SiLU has the bits of its four ops, as does what only resembles one", "[graph][fusion]") {
  const auto body = [](TensorSpan x) {
    const Tensor shifted = x[0] + 3;
    return Tensors{hard_silu(x[0] * 2) + x[1],
                   x[0] * (relu6(x[0] + x[1]) * (x[1] * x[1])),
                   x[1] * (relu6(x[0] + 3) * 0.5),
                   x[0] * (relu6(shifted) * 0.25),
                   shifted,
                   x[0] * (x[1] * relu6(x[0] + 1))};
  };
  const Tensors inputs{uniform_data({3, 701}) * 8, uniform_data({701}, 2)};
  const Tensors expected = body(inputs);
  const Tensors fused = GraphFunction(body).run(inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(fused[i], AllClose(expected[i], 0));
}

TEST_CASE("a chain longer than one program is cut into several", "[graph][fusion]") {
  const GraphFunction compiled([](TensorSpan x) {
    Tensor y = x[0];
    for (int i = 1; i <= 100; ++i) y += i;
    return Tensors{y};
  });
  CHECK_THAT(compiled.run(zeros({1000}))[0], AllClose(full({1000}, 5050), 0));
  CHECK(unfused_op_types(compiled, {zeros({1000})}).size() <= 7);
}

TEST_CASE("a fused update in place reads each old value before it is overwritten", "[graph][fusion]") {
  const Variable a(full({2001}, 1));
  const Variable b(full({2001}, 2));
  const auto step = function([&] {
    const Tensor next = a + b;
    b.assign(next * a);
    a.assign(next);
  });
  for (int i = 0; i < 3; ++i) step();  // (1, 2), (3, 3), (6, 18), (24, 144)
  CHECK_THAT(a.value(), AllClose(full({2001}, 24), 0));
  CHECK_THAT(b.value(), AllClose(full({2001}, 144), 0));
}

}  // namespace tinyml::testing
