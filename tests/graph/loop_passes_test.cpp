#include <algorithm>
#include <atomic>
#include <limits>

#include "support/check_flow.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/graph/loop.hpp"
#include "tinyml/ops.hpp"

using namespace tinyml;
using namespace tinyml::testing;

namespace {

Passes passes_without(bool Passes::* pass) {
  Passes passes;
  passes.*pass = false;
  return passes;
}

/// x [steps, batch, 3], a kernel [3 + units, units], a count.
Tensors joined_cell(const Tensors& in) {
  Tensor h = zeros({in[0].dim(1), in[1].dim(1)}, in[0].dtype());
  for (const Tensor& t : loop(in[2], h)) h = tanh(matmul(concatenate({in[0][t], h}, 1), in[1]));
  return {h};
}

/// Passes its input on, and notes how many rows each call had.
struct Witness {
  static constexpr std::string_view name = "Witness";
  std::function<void(const TensorView&)> note;

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static BatchSplits batch_splits(SpecSpan /*inputs*/) { return {{.input_axes = {0}}}; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const {
    note(call.input());
    std::copy_n(call.input().data<float>(), call.input().size(), call.output().data<float>());
  }
};

/// The bytes that the nodes of one run wrote outside the memory of their inputs.
std::int64_t bytes_written(const Trace& trace) {
  std::int64_t bytes = 0;
  for (const detail::Execution& execution : trace.executions) bytes += execution.residual_bytes;
  return bytes;
}

}  // namespace

TEST_CASE("what is the same in every step runs once", "[graph]") {
  const auto f = [](const Tensors& in) {
    Tensor h = in[0];
    for (const Tensor& t : loop(in[2], h)) {
      h = h * exp(in[1]);
      break_if(t == 8);
      h = matmul(h, sin(in[1]));
    }
    return Tensors{h};
  };
  const Tensors inputs{uniform_data({3, 3}, 1), uniform_data({3, 3}, 2), scalar(5)};
  const Trace hoisted = record_graph(f, inputs);
  const Trace kept = record_graph(f, inputs, passes_without(&Passes::loop_hoisting));
  for (const char* op : {"Exp", "Sin"}) {
    CHECK(runs_of(hoisted, op) == 1);
    CHECK(runs_of(kept, op) == 5);
  }
  CHECK(runs_of(hoisted, "PackMatrix") == 1);
  check_flow(f, {inputs});
}

TEST_CASE("a loop's packed weights follow their variable", "[graph]") {
  const Variable kernel(uniform_data({8, 5}, 1));
  const auto f = [&](const Tensor& x) { return joined_cell({x, kernel, scalar(4)}).front(); };
  const auto compiled = function(f);
  const Tensor x = uniform_data({4, 2, 3}, 2);
  CHECK_THAT(compiled(x), AllClose(f(x)));
  kernel.assign(uniform_data({8, 5}, 3));
  CHECK_THAT(compiled(x), AllClose(f(x)));
  CHECK(runs_of(record_graph([&](const Tensors& in) { return Tensors{f(in[0])}; }, {x}), "PackMatrix") == 0);
}

TEST_CASE("small products of inputs and of gradients are done for all steps at once", "[graph]") {
  const Tensors inputs{uniform_data({7, 2, 3}, 1), uniform_data({8, 5}, 2), scalar(6)};
  const Passes unbatched = passes_without(&Passes::loop_batching);
  const Trace forward = record_graph(joined_cell, inputs);
  CHECK(runs_of(forward, "Concat", true) == 0);
  CHECK(runs_of(forward, "MatMul", true) == 6 + 1);
  CHECK(runs_of(record_graph(joined_cell, inputs, unbatched), "Concat", true) == 6);

  // A step has one product forwards, and two backwards, of which the kernel's moves out.
  const FlowFunction both = with_gradients(joined_cell);
  CHECK(runs_of(record_graph(both, inputs, unbatched), "MatMul", true) == 3 * 6);
  CHECK(runs_of(record_graph(both, inputs), "MatMul", true) <= 2 * 6 + 2);

  const auto float_ops = [](const Trace& trace) {
    std::int64_t total = 0;
    for (const detail::Execution& execution : trace.executions)
      total += execution.node->op_type == "MatMul" ? *execution.node->float_ops : 0;
    return total;
  };
  CHECK(float_ops(record_graph(both, inputs)) == 3 * 6 * (2 * 2 * 8 * 5));
  check_flow(joined_cell, {inputs});
}

TEST_CASE("entries past the last step reach no result", "[graph]") {
  const auto f = [](const Tensors& in) {
    Tensor h = in[1][0] * ones({2, 1}, in[0].dtype());
    for (const Tensor& t : loop(in[2], h)) h = tanh(matmul(in[0][t], in[1]) + matmul(h, in[1]));
    return Tensors{h};
  };
  const Tensor x = concatenate({uniform_data({3, 2, 3}, 1), full({2, 2, 3}, std::numeric_limits<double>::quiet_NaN())});
  check_traced(f, {{x, uniform_data({3, 3}, 2), scalar(3)}});
}

TEST_CASE("threads take rows through all steps only if no row reads another", "[graph]") {
  const bool mixes_rows = GENERATE(false, true);
  std::array<std::atomic<int>, 34> calls_with_rows{};
  const Witness witness{
      [&](const TensorView& x) { ++calls_with_rows.at(static_cast<std::size_t>(x.shape().front())); }};
  const auto f = [&](const Tensor& x, const Tensor& w, const Tensor& lengths) {
    const auto step = [&](const Tensor& h, const Tensor& each) {
      const Tensors gates = split(matmul(concatenate({each, h}, 1), w), 2, 1);
      const Tensor next = where(expand_dims(lengths, 1) > 2, softmax(gates[0]) * sigmoid(gates[1]), h);
      const Tensor seen = apply(witness, next);
      return std::pair{mixes_rows ? seen - mean(seen, 0) : seen, sum(seen, 1)};
    };
    return scan(step, zeros({33, 64}), x);
  };
  const Tensor x = uniform_data({12, 33, 7}, 1);
  const Tensor w = uniform_data({71, 128}, 2);
  const Tensor lengths = integer_data({33}, 3, 0, 9);
  const auto expected = f(x, w, lengths);
  calls_with_rows[33] = 0;
  set_num_threads(2);
  const auto actual = function(f)(x, w, lengths);
  set_num_threads(0);
  CHECK_THAT(actual.first, AllClose(expected.first));
  CHECK_THAT(actual.second, AllClose(expected.second));
  CHECK(calls_with_rows[33] == (mixes_rows ? 12 : 0));
  CHECK(calls_with_rows[16] == (mixes_rows ? 0 : 12));
  CHECK(calls_with_rows[17] == (mixes_rows ? 0 : 12));
}

TEST_CASE("writes and gradients of single entries cost no more as the sequence grows", "[graph]") {
  // No index is the loop's own, and the reads and writes are inside a branch and an inner loop.
  const auto f = [](const Tensors& in) {
    const std::int64_t length = in[0].dim(0);
    TensorArray array(length, {16});
    for (const Tensor& t : loop(length, array)) {
      for (const Tensor& j : loop(2, array)) {
        array = cond(
            t + j > 0, [&] { return TensorArray(array).write(length - 1 - t, tanh(in[0][t - j] + array.read(-t))); },
            [&] { return array; });
      }
    }
    return Tensors{array.stack()};
  };
  const auto bytes_for = [&](std::int64_t length) {
    return bytes_written(record_graph(with_gradients(f), {uniform_data({length, 16})}));
  };
  CHECK(bytes_for(128) <= 2 * bytes_for(64) * 101 / 100);
  check_traced(f, {{uniform_data({5, 16})}});

  const auto eager_bytes_for = [&](std::int64_t length) {
    TraceRecorder recorder;
    static_cast<void>(with_gradients(f)({uniform_data({length, 16})}));
    return bytes_written(recorder.finish());
  };
  CHECK(eager_bytes_for(128) <= 2 * eager_bytes_for(64) * 102 / 100);
}

TEST_CASE("equal nodes are computed once", "[graph]") {
  const auto f = [](const Tensors& in) {
    return Tensors{sum(exp(in[0] * 2), 0), sum(exp(in[0] * 2), 0), sum(exp(in[0] * 2), 1), sum(exp(in[0] * 3), 0)};
  };
  const Tensors inputs{uniform_data({3, 3})};
  CHECK(runs_of(record_graph(f, inputs), "Sum", true) == 3);
  CHECK(runs_of(record_graph(f, inputs), "Sum") == 4);
  CHECK(runs_of(record_graph(f, inputs, passes_without(&Passes::common_subexpressions)), "Sum", true) == 4);
  check_traced(f, {inputs});
}

TEST_CASE("random ops and ops that list no attributes are never merged", "[graph]") {
  int calls = 0;
  const Witness witness{[&](const TensorView& /*x*/) { ++calls; }};
  const Tensors results = function([&](const Tensor& x) {
    return Tensors{apply(witness, x), apply(witness, x), random::uniform({}), random::uniform({})};
  })(ones({1}));
  CHECK(calls == 2);
  CHECK(results[2].item<float>() != results[3].item<float>());
}

TEST_CASE("a lookup in weights at fixed places, and a transpose that must be copied, are made ahead", "[graph]") {
  const Variable table(uniform_data({4, 3}, 1));
  const auto f = [&](const Tensors& in) {
    return Tensors{softmax_cross_entropy(transpose(take(table, tensor({3, 0}), 0)), in[0])};
  };
  const Tensors inputs{uniform_data({3, 2}, 2)};
  std::vector<std::string> timed;
  for (const detail::Execution& execution : record_graph(f, inputs).executions) {
    if (execution.duration.count() > 0) timed.push_back(execution.node->op_type);
  }
  CHECK(timed == std::vector<std::string>{"SoftmaxCrossEntropyWithLogits"});

  const auto compiled = function(f);
  CHECK_THAT(compiled(inputs)[0], AllClose(f(inputs)[0]));
  table.assign(uniform_data({4, 3}, 3));
  CHECK_THAT(compiled(inputs)[0], AllClose(f(inputs)[0]));

  const auto outside = function([&](const Tensor& x) {
    const NameScope scope("lookup");
    return x + take(table, tensor({4}), 0);
  });
  CHECK_ERROR(outside(zeros({1, 3})), Error, "lookup", "4");
}

TEST_CASE("what needs only constants or weights is computed ahead", "[graph]") {
  const Variable w(uniform_data({3}, 1));
  const Tensor constant = uniform_data({3}, 2);
  const auto f = [&](const Tensors& in) {
    Tensor h = in[0] * cumsum(exp(w));
    for ([[maybe_unused]] const Tensor& t : loop(3, h)) h = h + sin(constant) + cos(scalar(2.0f));
    return Tensors{h};
  };
  const Tensors inputs{uniform_data({2, 3}, 3)};
  const auto time_of = [](const Trace& trace, const std::string& op_type) {
    const auto found =
        std::ranges::find(trace.executions, op_type, [](const detail::Execution& each) { return each.node->op_type; });
    return found == trace.executions.end() ? -1 : found->duration.count();
  };
  const Trace folded = record_graph(f, inputs);
  const Trace kept = record_graph(f, inputs, passes_without(&Passes::constant_folding));
  CHECK(runs_of(folded, "Sin") + runs_of(folded, "Cos") == 0);
  CHECK(runs_of(kept, "Sin") + runs_of(kept, "Cos") == 2);
  CHECK(time_of(folded, "Exp") == 0);
  CHECK(time_of(kept, "Exp") > 0);

  const auto compiled = function(f);
  CHECK_THAT(compiled(inputs)[0], AllClose(f(inputs)[0]));
  w.assign(uniform_data({3}, 4));
  CHECK_THAT(compiled(inputs)[0], AllClose(f(inputs)[0]));
}
