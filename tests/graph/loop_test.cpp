#include "tinyml/graph/loop.hpp"

#include "support/check_flow.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops.hpp"

using namespace tinyml;
using namespace tinyml::testing;

namespace {

/// Traces a loop of three steps that carries `state`, and returns what `body` leaves in it.
Tensor trace_loop_of(const std::function<void(const Tensor& t, Tensor& state)>& body) {
  return function([&](const Tensor& x) {
    Tensor state = x;
    for (const Tensor& t : loop(3, state)) body(t, state);
    return state;
  })(ones({2}));
}

}  // namespace

TEST_CASE("an ordinary loop gives the same eagerly and as one node", "[graph]") {
  const auto squares = [](const Tensor& n) {
    Tensor total = scalar(0);
    TensorArray each(4, {}, DType::int32);
    for (const Tensor& t : loop(n, total, each)) {
      total += t * t;
      each.write(t, total);
    }
    return each.stack();
  };
  const auto compiled = function(squares);
  CHECK_THAT(squares(scalar(3)), AllClose({4}, {0, 1, 5, 0}));
  CHECK_THAT(compiled(scalar(4)), AllClose({4}, {0, 1, 5, 14}));
  CHECK_THAT(compiled(scalar(3)), AllClose({4}, {0, 1, 5, 0}));
  CHECK_THAT(compiled(scalar(-1)), AllClose({4}, {0, 0, 0, 0}));
  CHECK(compiled.trace_count() == 1);
  CHECK_ERROR(squares(scalar(5)), IndexError, "TensorArray", "4");
  CHECK_ERROR(compiled(scalar(5)), IndexError, "TensorArray", "4");
}

TEST_CASE("a cell with a length for each row has gradients", "[graph]") {
  const std::int64_t batch = GENERATE(3, 40);
  const auto f = [&](const Tensors& in) {
    const Tensor& lengths = in[3];
    Tensor state = zeros({batch, 4}, in[0].dtype());
    TensorArray outputs(5, {batch, 4}, in[0].dtype());
    for (const Tensor& t : loop(max(lengths), state, outputs)) {
      const Tensor next = tanh(matmul(concatenate({take(in[0], t, 1), state}, 1), in[1]) + in[2]);
      const Tensor active = expand_dims(t < lengths, 1);
      outputs.write(t, where(active, next, 0.0f));
      state = where(active, next, state);
    }
    return Tensors{outputs.stack(), state};
  };
  const auto inputs = [&](std::int64_t longest) {
    return Tensors{uniform_data({batch, 5, 2}, 1), uniform_data({6, 4}, 2), uniform_data({4}, 3),
                   integer_data({batch}, 4, 0, longest + 1)};
  };
  check_flow(f, {inputs(5), inputs(2), inputs(0)});
}

TEST_CASE("break_if skips the rest of its pass", "[graph]") {
  const Variable calls(scalar(0));
  const auto f = [&](const Tensors& in) {
    calls.assign(scalar(0));
    Tensor before = in[0][0];
    Tensor after = in[0][0];
    TensorArray written(4, {2}, in[0].dtype());
    for (const Tensor& t : loop(1000, before, after, written)) {
      before = sin(before) + after;
      break_if(t == 4);  // The next line would be out of range.
      after = tanh(after * in[0][t] + before);
      written.write(t, after);
      break_if(t == in[1]);
      calls.assign(calls + 1);
      after = after * 0.5;
    }
    return Tensors{before, after, written.stack(), calls.value()};
  };
  const Tensor x = uniform_data({4, 2});
  CHECK(f({x, scalar(9)})[3].item<int>() == 4);
  CHECK(f({x, scalar(2)})[3].item<int>() == 2);
  check_flow(f, {{x, scalar(9)}, {x, scalar(2)}, {x, scalar(0)}});
}

TEST_CASE("break_if ends the innermost loop only", "[graph]") {
  const auto pairs = [](const Tensor& n) {
    Tensor count = scalar(0);
    for (const Tensor& i : loop(n, count)) {
      for (const Tensor& j : loop(n, count)) {
        count += 1;
        break_if(j == i);
      }
    }
    return count;
  };
  CHECK(pairs(scalar(4)).item<int>() == 10);
  CHECK(function(pairs)(scalar(4)).item<int>() == 10);
}

TEST_CASE("a TensorArray is a value", "[graph]") {
  TensorArray array(20, {2});
  for (std::int64_t i = 0; i < 20; i += 2) array.write(i, full({2}, static_cast<double>(i)));
  TensorArray copy = array;
  copy.write(scalar(-2), ones({2}));
  CHECK_THAT(array.read(18), AllClose({2}, {18, 18}));
  CHECK_THAT(copy.read(scalar(18)), AllClose({2}, {1, 1}));
  CHECK_THAT(copy.read(9), AllClose({2}, {0, 0}));
  CHECK(sum(array.stack()).item<float>() == 180);

  CHECK_ERROR(array.read(20), IndexError, "20");
  CHECK_ERROR(array.write(0, ones({3})), ShapeError, "float32[2]", "float32[3]");
  CHECK_ERROR(array.write(0, ones({2}, DType::int32)), TypeError, "int32");
  CHECK_ERROR(array.read(scalar(1.0f)), TypeError, "integer");
  CHECK_ERROR(TensorArray(-1, {}), ShapeError, "capacity");
}

TEST_CASE("a TensorArray is read and written anywhere, and its old values stay", "[graph]") {
  const auto f = [](const Tensors& in) {
    const TensorArray original = TensorArray::unstack(in[0]);
    TensorArray array = original;
    for (const Tensor& t : loop(in[1], array)) {
      const TensorArray old = array;
      array.write(t, array.read(t - 1) * original.read(t));
      array.write(0, sin(old.read(t)) + array.read(0));
    }
    return Tensors{array.stack(), original.read(1)};
  };
  const Tensor x = uniform_data({4, 3});
  check_flow(f, {{x, scalar(4)}, {x, scalar(1)}, {x, scalar(0)}});
}

TEST_CASE("what a traced loop cannot capture is an error that says how to fix it", "[graph]") {
  SECTION("reading a value on the host") {
    CHECK_ERROR(trace_loop_of([](const Tensor& t, Tensor& state) { state = state * t.item<float>(); }), TraceError,
                "traced tensor", "tinyml::cond");
  }
  SECTION("assigning a tensor that is not carried") {
    Tensor outer = ones({2});
    CHECK_ERROR(trace_loop_of([&](const Tensor& /*t*/, Tensor& state) { outer = outer + state; }), TraceError,
                "not carried", "tinyml::loop(count, ...)");
    outer = ones({2});
    CHECK_ERROR(trace_loop_of([&](const Tensor& /*t*/, Tensor& /*state*/) { outer += 1; }), TraceError, "not carried");
    const auto only_written = [](const Tensor& x) {
      Tensor last;
      for (const Tensor& t : loop(2)) last = x + t;
      return last;
    };
    CHECK_ERROR(function(only_written)(ones({2})), TraceError, "not carried");
  }
  SECTION("changing what is carried") {
    CHECK_ERROR(trace_loop_of([](const Tensor& /*t*/, Tensor& state) { state = concatenate({state, state}); }),
                TraceError, "float32[2]", "float32[4]", "TensorArray");
    CHECK_ERROR(trace_loop_of([](const Tensor& /*t*/, Tensor& state) { state = state > 0; }), TraceError, "bool[2]");
    const auto collects = [](const Tensor& x) {
      Tensors all;
      for (const Tensor& t : loop(2, all)) all.push_back(x + t);
      return all;
    };
    CHECK_ERROR(function(collects)(ones({2})), TraceError, "0 tensors", "TensorArray");
  }
  SECTION("a body that differs from pass to pass") {
    int pass = 0;
    CHECK_ERROR(
        trace_loop_of([&](const Tensor& /*t*/, Tensor& state) { state = pass++ == 0 ? sin(state) : cos(state); }),
        TraceError, "differs", "Sin at", "loop_test.cpp", "tinyml::cond");
    CHECK_ERROR(trace_loop_of([&](const Tensor& /*t*/, Tensor& state) { state = state * ++pass; }), TraceError,
                "differs");
    CHECK_ERROR(trace_loop_of([&](const Tensor& t, Tensor& state) { state = state * (t + ++pass); }), TraceError,
                "differs");
    CHECK_ERROR(trace_loop_of([&](const Tensor& /*t*/, Tensor& state) { state = roll(state, ++pass); }), TraceError,
                "differs");
  }
  SECTION("a C++ break or return") {
    const bool returns = GENERATE(false, true);
    const auto leaves = [&](const Tensor& x) {
      Tensor state = x;
      for (const Tensor& t : loop(3, state)) {
        state = state + t;
        if (returns) return state;
        break;
      }
      return state;
    };
    CHECK_ERROR(function(leaves)(ones({2})), TraceError, "`break`", "break_if(condition)");
    CHECK_THAT(leaves(ones({2})), AllClose({2}, {1, 1}));
  }
  SECTION("a misplaced break_if or count") {
    CHECK_ERROR(break_if(scalar(true)), StateError, "break_if", "tinyml::loop");
    const auto in_branch = [](const Tensor& t, Tensor& /*state*/) { cond(t > 0, [&] { break_if(t); }, [] {}); };
    CHECK_ERROR(trace_loop_of(in_branch), StateError, "outside any cond");
    CHECK_ERROR(loop(2.5), TypeError, "count", "integer");
    CHECK_ERROR(loop(tensor({1, 2})), ShapeError, "count", "[2]");
  }
  // Nothing is left behind by a failed trace.
  CHECK_THAT(trace_loop_of([](const Tensor& t, Tensor& state) { state = state + t; }), AllClose({2}, {4, 4}));
}

TEST_CASE("a loop that fails leaves variables as they were", "[graph]") {
  const Variable total(scalar(0.0f));
  const auto add_up = function([&](const Tensor& x, const Tensor& order) {
    for (const Tensor& t : loop(2)) total.assign(total + x[order[t]]);
  });
  add_up(tensor({1.0f, 2.0f}), tensor({1, 1}));
  CHECK_ERROR(add_up(tensor({1.0f, 2.0f}), tensor({0, 7})), IndexError, "7");
  CHECK(total.value().item<float>() == 4);
}
