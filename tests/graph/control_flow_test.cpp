#include "tinyml/graph/control_flow.hpp"

#include "support/check_flow.hpp"
#include "support/data.hpp"
#include "support/heap_counter.hpp"
#include "support/matchers.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/graph/loop.hpp"
#include "tinyml/ops.hpp"

using namespace tinyml;
using namespace tinyml::testing;

TEST_CASE("cond runs the branch that the predicate picks", "[graph]") {
  const auto pick = [](const Tensor& x) { return cond(sum(x) > 0, [&] { return x * 2; }, [&] { return x - 1; }); };
  const auto compiled = function(pick);
  CHECK_THAT(pick(tensor({1.0f, 2.0f})), AllClose({2}, {2, 4}));
  CHECK_THAT(compiled(tensor({1.0f, 2.0f})), AllClose({2}, {2, 4}));
  CHECK_THAT(compiled(tensor({1.0f, -2.0f})), AllClose({2}, {0, -3}));
  CHECK(compiled.trace_count() == 1);
}

TEST_CASE("the branch that is not taken neither fails nor spoils a gradient", "[graph]") {
  const auto lookup = function([](const Tensor& table, const Tensor& i) {
    return cond(i < 2, [&] { return table[i]; }, [&] { return scalar(-1.0f); });
  });
  CHECK(lookup(tensor({5.0f, 6.0f}), scalar(1)).item<float>() == 6);
  CHECK(lookup(tensor({5.0f, 6.0f}), scalar(9)).item<float>() == -1);

  const auto slope = function(grad([](const Tensor& x) {
    Tensor total = scalar(0.0f);
    for ([[maybe_unused]] const Tensor& t : loop(2, total))
      total += cond(x > 0, [&] { return sqrt(x); }, [&] { return x; });
    return total;
  }));
  CHECK(slope(scalar(4.0f)).item<float>() == Approx(0.5));
  CHECK(slope(scalar(-4.0f)).item<float>() == 2);
}

TEST_CASE("nested branches have gradients", "[graph]") {
  const auto f = [](const Tensors& in) {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    const auto [a, b] = cond(
        in[2] > 0, [&] { return std::pair{cond(in[2] > 1, [&] { return tanh(x * y); }, [&] { return x; }), y}; },
        [&] { return std::pair{exp(y) * sin(y), x * x}; });
    return Tensors{a, b * a};
  };
  const Tensor x = normal_data({3}, 1);
  const Tensor y = normal_data({3}, 2);
  check_flow(f, {{x, y, scalar(2)}, {x, y, scalar(1)}, {x, y, scalar(0)}});
}

TEST_CASE("a branch assigns variables only when it is taken", "[graph]") {
  const Variable ups(scalar(0));
  const Variable total(scalar(0.0f));
  const auto step = function([&](const Tensor& x) {
    cond(x > 0, [&] { ups.assign(ups + 1); }, [&] { total.assign(total + x * ups); });
    return total.value();
  });
  for (const float x : {1.0f, 1.0f}) CHECK(step(scalar(x)).item<float>() == 0);
  CHECK(step(scalar(-3.0f)).item<float>() == -6);
  CHECK(ups.value().item<int>() == 2);
}

TEST_CASE("while_loop takes as many steps as the data asks for", "[graph]") {
  const auto collatz = [](const Tensor& start) {
    return while_loop([](const Tensor& /*steps*/, const Tensor& n) { return n != 1; },
                      [](const Tensor& steps, const Tensor& n) {
                        return std::pair{
                            steps + 1, cond(n % 2 == 0, [&] { return floor_divide(n, 2); }, [&] { return n * 3 + 1; })};
                      },
                      std::pair{scalar(0), start})
        .first;
  };
  const auto compiled = function(collatz);
  CHECK(collatz(scalar(6)).item<int>() == 8);
  CHECK(compiled(scalar(6)).item<int>() == 8);
  CHECK(compiled(scalar(27)).item<int>() == 111);
  CHECK(compiled(scalar(1)).item<int>() == 0);
  CHECK(compiled.trace_count() == 1);
}

TEST_CASE("a loop with no bound on its steps has gradients", "[graph]") {
  const std::optional<std::int64_t> most = GENERATE(std::optional<std::int64_t>(), std::optional<std::int64_t>(4));
  const auto f = [&](const Tensors& in) {
    return Tensors{while_loop([](const Tensor& x) { return sum(square(x)) < 400; },
                              [&](const Tensor& x) { return x * (1.2 + square(in[1])) + sin(x) * 0.1; }, in[0],
                              {.maximum_iterations = most})};
  };
  const Tensor rate = uniform_data({2}, 2, 0.1, 0.5);
  check_flow(f, {{tensor({0.5f, 0.3f}), rate}, {tensor({12.0f, 9.0f}), rate}, {tensor({30.0f, 1.0f}), rate}});
}

TEST_CASE("a counter with a bound counts as written", "[graph]") {
  const auto f = [](const Tensors& in) {
    const auto [steps, h, seen] =
        while_loop([&](const Tensor& t, const Tensor& /*h*/, const Tensor& /*seen*/) { return t < max(in[1]); },
                   [&](const Tensor& t, const Tensor& state, const Tensor& /*seen*/) {
                     return std::tuple{t + 1, tanh(state + in[0][t]), t};
                   },
                   std::tuple{scalar(0), in[0][0], scalar(-1)});
    return Tensors{steps, h, seen};
  };
  const Tensor x = normal_data({5, 3}, 1);
  check_flow(f, {{x, tensor({2, 5})}, {x, tensor({1, 1})}, {x, tensor({0, -3})}});
}

TEST_CASE("carried values may swap, repeat and be views of each other", "[graph]") {
  const auto f = [](const Tensors& in) {
    Tensor a = in[0];
    Tensor b = in[1];
    Tensor c = in[0];
    Tensor d = in[1];
    for ([[maybe_unused]] const Tensor& t : loop(in[2], a, b, c, d)) {
      const Tensor fresh = sin(c) + d;
      std::swap(a, b);
      b = transpose(b);
      d = c = fresh * a;
    }
    return Tensors{a, b, c, d};
  };
  const Tensor a = normal_data({2, 2}, 1);
  const Tensor b = normal_data({2, 2}, 2);
  check_flow(f, {{a, b, scalar(3)}, {a, b, scalar(0)}, {a, b, scalar(4)}});
}

TEST_CASE("scan carries a state and stacks its results", "[graph]") {
  const bool reverse = GENERATE(false, true);
  const auto running = [&](const Tensor& x) {
    return scan([](const Tensor& total, const Tensor& each) { return std::pair{total + each, total}; }, scalar(0.0f), x,
                {.reverse = reverse});
  };
  const Tensor expected = reverse ? tensor({6.0f, 4.0f, 0.0f}) : tensor({0.0f, 1.0f, 3.0f});
  for (const auto& [last, before] :
       {running(tensor({1.0f, 2.0f, 4.0f})), function(running)(tensor({1.0f, 2.0f, 4.0f}))}) {
    CHECK(last.item<float>() == 7);
    CHECK_THAT(before, AllClose(expected));
  }
  for (const auto& [last, before] : {running(zeros({0})), function(running)(zeros({0}))}) {
    CHECK(last.item<float>() == 0);
    CHECK(before.shape() == Shape{0});
  }

  const auto f = [&](const Tensors& in) {
    const auto step = [&](const Tensors& state, const Tensors& x) {
      const Tensor h =
          tanh(matmul(concatenate({x[0], state[0]}, 1), in[2]) + matmul(x[1] * 0.5, slice(in[2], 0, {0, 2})));
      return std::pair{Tensors{h, state[1] * h}, Tensors{h, Tensor(), x[0]}};
    };
    const auto [last, ys] = scan(step, Tensors{in[3], in[3]}, Tensors{in[0], in[1]}, {.reverse = reverse});
    return Tensors{last[1], ys[0], ys[2]};
  };
  check_flow(f,
             {{normal_data({4, 2, 2}, 1), normal_data({4, 2, 2}, 2), normal_data({5, 3}, 3), normal_data({2, 3}, 4)}});
}

TEST_CASE("map applies a function to each entry", "[graph]") {
  const auto dots = [](const Tensor& a, const Tensor& b) {
    return map([](const Tensor& x, const Tensor& y) { return sum(x * y); }, std::pair{a, b});
  };
  const Tensor a = tensor({1.0f, 2.0f, 3.0f, 4.0f}, {2, 2});
  CHECK_THAT(dots(a, a), AllClose({2}, {5, 25}));
  CHECK_THAT(function(dots)(a, a), AllClose({2}, {5, 25}));
  check_flow(
      [](const Tensors& in) {
        return Tensors{map(
            [&](const Tensor& row) { return map([&](const Tensor& x) { return sin(x * in[1]) * row; }, row); }, in[0])};
      },
      {{normal_data({3, 2}, 1), normal_data({2}, 2)}});
}

TEST_CASE("gradients through nested loops and branches match finite differences", "[graph]") {
  // The inner counts depend on the data and on the outer step, and one of them has no bound.
  const auto f = [](const Tensors& in) {
    const Tensor& x = in[0];
    const Tensor& w = in[1];
    Tensor h = x[0];
    TensorArray seen(4, {2}, x.dtype());
    for (const Tensor& i : loop(in[2], h, seen)) {
      for (const Tensor& j : loop(i + 1, h, seen)) {
        h = cond((i + j) % 2 == 0, [&] { return tanh(matmul(h, w) + x[j]); },
                 [&] {
                   Tensor y = h;
                   for ([[maybe_unused]] const Tensor& k : loop(j, y)) y = sin(y) * x[i] + seen.read(j);
                   return y;
                 });
        seen.write(i - j, h * seen.read(i) + h);
      }
    }
    return Tensors{h, seen.stack()};
  };
  const Tensor x = uniform_data({4, 2}, 1);
  const Tensor w = uniform_data({2, 2}, 2);
  check_flow(f, {{x, w, scalar(4)}, {x, w, scalar(2)}, {x, w, scalar(0)}});
}

TEST_CASE("second derivatives pass through loops and branches", "[graph]") {
  const auto inner = [](const Tensors& in) {
    const auto step = [&](const Tensor& h, const Tensor& x) {
      const Tensor next = cond(sum(x) > 0, [&] { return tanh(h * x * exp(in[1])); }, [&] { return sin(h + in[1]); });
      return std::pair{while_loop([](const Tensor& y) { return sum(y) < 9; },
                                  [](const Tensor& y) { return y * y + 0.5; }, next, {.maximum_iterations = 2}),
                       next * h};
    };
    const auto [last, ys] = scan(step, in[1], in[0]);
    return Tensors{last, ys};
  };
  check_flow(with_gradients(inner), {{tensor({0.5f, 0.2f, -0.7f, 0.1f, 0.9f, 0.3f}, {3, 2}), uniform_data({2}, 2)}});

  const auto power = [](const Tensor& x, const Tensor& n) {
    Tensor y = x;
    for ([[maybe_unused]] const Tensor& t : loop(n, y)) y = sin(y);
    return y;
  };
  CHECK_ERROR(function(grad(grad(power)))(scalar(1.0f), scalar(3)), StateError, "second derivative",
              "maximum_iterations");
}

TEST_CASE("one loop gives several gradients, for variables and watched constants too", "[graph]") {
  const Variable w(tensor({0.5f, -0.3f}));
  const Variable drifting(tensor({0.2f, 0.4f}));
  const Variable unused(tensor({1.0f, 1.0f}));
  const Tensor constant = tensor({0.7f, 0.1f});
  const auto f = [&](const Tensor& x, const Tensor& n) {
    drifting.assign(tensor({0.2f, 0.4f}));
    GradientTape tape;
    tape.watch(constant);
    Tensor h = x;
    Tensor aside = x;
    for ([[maybe_unused]] const Tensor& t : loop(n, h, aside)) {
      h = tanh(h * w + square(constant) * drifting);
      drifting.assign(drifting + h);
      aside = aside * unused;
    }
    const Tensors first = tape.gradient(h, Variables{w, drifting, unused});
    return Tensors{first[0], first[1], first[2], tape.gradient(square(h), constant), drifting.value()};
  };
  const Tensors expected = f(tensor({1.0f, 2.0f}), scalar(3));
  const Tensors actual = function(f)(tensor({1.0f, 2.0f}), scalar(3));
  CHECK_FALSE(actual[2].defined());
  for (const std::size_t k : {0U, 1U, 3U, 4U}) CHECK_THAT(actual[k], AllClose(expected[k]));
}

TEST_CASE("a training loop runs inside one graph", "[graph]") {
  const Variable w(scalar(0.0f));
  const auto train = [&](const Tensor& target) {
    Tensor steps = scalar(0);
    for ([[maybe_unused]] const Tensor& t : loop(100, steps)) {
      GradientTape tape;
      const Tensor loss = square(w - target);
      break_if(loss < 0.01);
      w.assign(w - 0.25 * tape.gradient(loss, w));
      steps += 1;
    }
    return steps;
  };
  // Each step halves the error, and 8 / 2^7 is the first below 0.1.
  CHECK(train(scalar(8.0f)).item<int>() == 7);
  CHECK(w.value().item<float>() == 8 - 0.0625f);
  w.assign(scalar(0.0f));
  CHECK(function(train)(scalar(8.0f)).item<int>() == 7);
  CHECK(w.value().item<float>() == 8 - 0.0625f);
}

TEST_CASE("each step draws new random numbers, and the gradient sees the same ones", "[graph]") {
  const auto f = function(value_and_grad([](const Tensor& x, const Tensor& n) {
    Tensor y = x;
    for ([[maybe_unused]] const Tensor& t : loop(n, y)) y = y * random::uniform({});
    return y;
  }));
  const auto [value, slope] = f(scalar(1.0f), scalar(5));
  CHECK(slope.item<float>() == Approx(value.item<float>()));

  const Tensor draws = function(
      [](const Tensor& x) { return map([](const Tensor& /*each*/) { return random::uniform({}); }, x); })(zeros({2}));
  CHECK(draws.at<float>({0}) != draws.at<float>({1}));
}

TEST_CASE("a warm run of a loop and its gradient takes nothing from the heap", "[graph]") {
  const bool bounded = GENERATE(true, false);
  const auto step = function(value_and_grad([&](const Tensor& w, const Tensor& x, const Tensor& n) {
    Tensor h = x[0];
    for (const Tensor& t : loop(n, h)) h = tanh(matmul(h, w) + x[bounded ? t : t % 9]);
    return sum(h);
  }));
  const Tensor w = uniform_data({8, 8}, 1);
  const Tensor x = uniform_data({9, 4, 8}, 2);
  const Tensor n = scalar(9);
  for (int warm = 0; warm < 2; ++warm) static_cast<void>(step(w, x, n));
  CHECK(heap_allocations_in([&] { static_cast<void>(step(w, x, n)); }) == 0);
}

TEST_CASE("a profile counts the steps and branches that ran", "[graph]") {
  const auto f = [](const Tensors& in) {
    Tensor h = in[0][0];
    for (const Tensor& t : loop(in[1], h)) h = cond(t < 2, [&] { return sin(h); }, [&] { return tanh(h + in[0][t]); });
    return Tensors{h};
  };
  const Tensors inputs{uniform_data({9, 3}), scalar(7)};
  TraceRecorder recorder;
  static_cast<void>(f(inputs));
  const Trace eager = recorder.finish();
  for (const Trace& trace : {eager, record_graph(f, inputs), record_graph(f, inputs, Passes::unfused())}) {
    CHECK(runs_of(trace, "Sin") == 2);
    CHECK(runs_of(trace, "Tanh") == 5);
    for (const detail::Execution& execution : trace.executions) {
      if (execution.node->op_type == "Tanh") CHECK(execution.node->name == "Tanh");
      CHECK(execution.duration.count() >= 0);
      if (execution.node->op_type == "Loop") CHECK(execution.enclosed.count() > 0);
    }
  }
  CHECK(runs_of(record_graph(f, inputs), "Loop") == 1);
  CHECK(runs_of(record_graph(f, inputs), "Cond") == 7);

  const std::vector<TensorSpec> specs{inputs[0].spec(), inputs[1].spec()};
  const auto nodes = GraphFunction([&](TensorSpan in) { return f(in.to_vector()); }).nodes(specs);
  CHECK(std::ranges::count_if(nodes, [](const auto& node) { return node->op_type == "Tanh"; }) == 1);
}

TEST_CASE("control flow refuses what does not fit", "[graph]") {
  const Tensor x = ones({2});
  const auto same = [&] { return x; };
  CHECK_ERROR(cond(x, same, same), ShapeError, "cond", "[2]", "where");
  CHECK_ERROR(function([](const Tensor& y) { return cond(sum(y), [&] { return y; }, [&] { return sum(y); }); })(x),
              TraceError, "cond", "float32[2]", "float32[]");
  CHECK_ERROR(function([](const Tensor& y) {
                Tensor leaked;
                cond(sum(y), [&] { leaked = y * 2; }, [] {});
                return leaked;
              })(x),
              TraceError, "return it from the body or the branch");
  const auto always = [](const Tensor& y) { return sum(y) > 0; };
  const auto grow = [](const Tensor& y) { return concatenate({y, y}); };
  CHECK_ERROR(function([&](const Tensor& y) { return while_loop(always, grow, y); })(x), TraceError, "while_loop",
              "float32[2]", "float32[4]");
  CHECK_ERROR(while_loop(always, grow, x, {.maximum_iterations = -1}), ValueError, "maximum_iterations");
  const auto first = [](const Tensors& each) { return each[0]; };
  CHECK_ERROR(map(first, Tensors{x, ones({3})}), ShapeError, "map", "2 entries", "[3]");
  CHECK_ERROR(map(first, Tensors{scalar(1.0f)}), ShapeError, "map", "scalar");
  CHECK_ERROR(map(first, Tensors{}), ValueError, "map", "no length");
}
