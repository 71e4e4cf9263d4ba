// The check of axis rules, which `check_op` runs on every op, and loops that threads take by rows.
#include <catch2/catch.hpp>

#include "support/check_axis_rules.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// y[i] = x[i] + x[i - 1] + i * slope, with whatever rule it is given.
struct NeighbourSum {
  static constexpr std::string_view name = "NeighbourSum";
  AxisRule rule;
  float neighbour = 1;
  float slope = 0;

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan /*inputs*/) const { return {rule}; }
  void reference(const KernelCall& call) const {
    const float* const x = call.input().data<float>();
    for (std::int64_t i = 0; i < call.input().size(); ++i) {
      const float before = x[(i + call.input().size() - 1) % call.input().size()];
      call.output().data<float>()[i] = x[i] + neighbour * before + slope * static_cast<float>(i);
    }
  }
};

}  // namespace

TEST_CASE("the check of axis rules finds one that is not true", "[graph]") {
  const auto faults = [](const NeighbourSum& op) {
    return find_axis_rule_faults([&](const Tensor& x) { return apply(op, x); }, {uniform_data({9})}).size();
  };
  const AxisRule apart{.input_axes = {0}, .output_axes = {0}};
  CHECK(faults({apart, 0}) == 0);
  CHECK(faults({apart, 1}) == 1);
  CHECK(faults({apart, 0, 1}) == 1);
  CHECK(faults({{.kind = AxisRule::Kind::window, .input_axes = {0}, .output_axes = {0}, .window = {0, 2}}}) == 1);
  CHECK(faults({{.kind = AxisRule::Kind::regrouped}}) == 1);
}

TEST_CASE("a compiled loop with reshapes gives the eager result on any number of threads", "[graph]") {
  using Regroup = Tensor (*)(const Tensor&);
  const std::vector<Regroup> regroupings{
      [](const Tensor& y) { return reshape(softmax(reshape(y, {y.dim(0), 4, -1})), {y.dim(0), -1}); },
      [](const Tensor& y) { return flatten(softmax(unflatten(y, 1, {4, 32})), 1); },
      [](const Tensor& y) { return reshape(softmax(reshape(y, {-1, 64})), {-1, 128}); },
      [](const Tensor& y) { return reshape(softmax(reshape(y, {4, -1})), y.shape()); },
      [](const Tensor& y) { return reshape(softmax(reshape(y, {y.dim(0), 4, -1}), 0), y.shape()); },
      [](const Tensor& y) { return y * broadcast_to(mean(y, 1, {.keepdims = true}), y.shape()); },
      [](const Tensor& y) { return y + flip(y, 0); },
      [](const Tensor& y) { return slice(y, 0, {0, y.dim(0)}) - slice(y, 0, {0, 1}); }};
  const RuntimeGuard guard;
  const Tensor weights = uniform_data({128, 128}, 1, -0.2, 0.2);
  const Tensor steps = uniform_data({40, 32, 128}, 2);
  for (std::size_t i = 0; i < regroupings.size(); ++i) {
    const auto run = [&](const Tensor& xs) {
      const auto step = [&](const Tensor& h, const Tensor& x) {
        const Tensor next = regroupings[i](tanh(matmul(h, weights) + x));
        return std::pair{next, next};
      };
      return scan(step, zeros({32, 128}), xs).second;
    };
    const Tensor eager = run(steps);
    for (const int threads : {1, 2, 3}) {
      CAPTURE(i, threads);
      set_num_threads(threads);
      CHECK_THAT(function(run)(steps), AllClose(eager, 1e-4));
    }
  }
}

TEST_CASE("a masked layer that runs on scan predicts on several threads", "[graph]") {
  const RuntimeGuard guard;
  set_num_threads(GENERATE(2, 3));
  const Sequential cells(Input({.shape = {50, 16}}), layers::Masking(),
                         layers::LSTM({.units = 64, .activation = Activation::elu}));
  const Tensor x = slice_update(uniform_data({32, 50, 16}), {{3, 20}, {30, 50}}, zeros({}));
  CHECK_THAT(cells.predict(x), AllClose(cells(x), 1e-4));
  const Sequential frames(Input({.shape = {12, 8, 8, 2}}), layers::Masking(),
                          layers::ConvLSTM2D({.filters = 8, .kernel_size = 3, .padding = Padding::same}));
  const Tensor video = slice_update(uniform_data({16, 12, 8, 8, 2}), {{3, 9}, {7, 12}}, zeros({}));
  CHECK_THAT(frames.predict(video), AllClose(frames(video), 1e-4));
}

}  // namespace tinyml::testing
