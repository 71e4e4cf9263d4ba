// Gradients of one's own, and code that no tape sees.
#include "tinyml/autograd/custom_gradient.hpp"

#include <optional>

#include "support/op_models.hpp"
#include "support/ops_layer.hpp"

namespace tinyml::testing {
namespace {

Tensor reversing_gradient(const Tensor& x) {
  return custom_gradient([](const Tensor& v) { return 2 * v; }, [](const Tensor&, const Tensor& dy) { return -dy; })(x);
}

TEST_CASE("a custom gradient replaces that of its function, eagerly, compiled and in a loop", "[autograd]") {
  const Tensor x = tensor({1.0F, 2.0F});
  CHECK_THAT(reversing_gradient(x), AllClose({2}, {2, 4}));
  const auto once = grad([](const Tensor& v) { return sum(3 * reversing_gradient(v) + v); });
  CHECK_THAT(once(x), AllClose({2}, {-2, -2}));
  CHECK_THAT(function(once)(x), AllClose({2}, {-2, -2}));
  const auto thrice = grad([](Tensor v) {
    for ([[maybe_unused]] const Tensor& t : loop(3, v)) v = reversing_gradient(v);
    return sum(v);
  });
  CHECK_THAT(thrice(x), AllClose({2}, {-1, -1}));
  CHECK_THAT(function(thrice)(x), AllClose({2}, {-1, -1}));
}

TEST_CASE("a custom gradient has several inputs and outputs, and can be differentiated again", "[autograd]") {
  const auto scaled_exp =
      custom_gradient([](const Tensor& x, const Tensor& rate) { return exp(stop_gradient(x * rate)); },
                      [](const Tensor& x, const Tensor& rate, const Tensor& y, const Tensor& dy) {
                        return Tensors{dy * y * rate, dy * y * x};
                      });
  check_op([&](const Tensor& x, const Tensor& rate) { return scaled_exp(x, rate); },
           {uniform_data({3, 5}), uniform_data({5}, 2)}, {.second_order = true});
  const auto circle =
      custom_gradient([](const auto& x) { return Tensors{sin(x), cos(x)}; },
                      [](const auto&, const auto& y, const auto& dy) { return dy[0] * y[1] - dy[1] * y[0]; });
  check_op([&](const Tensor& x) { return circle(x); }, {uniform_data({2, 3})}, {.second_order = true});
}

TEST_CASE("a model trains through a custom gradient, in a layer or between layers", "[autograd]") {
  const layers::Dense dense({.units = 1, .use_bias = false, .kernel_initializer = initializers::Constant{1}});
  const Tensor input = Input({.shape = {1}});
  const Tensor output =
      GENERATE(false, true) ? Handle<OpsLayer>({reversing_gradient})(dense(input)) : reversing_gradient(dense(input));
  const Model model(input, output);
  model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.1}), .loss = "mse"});
  static_cast<void>(model.train_on_batch(ones({4, 1}), zeros({4, 1})));
  CHECK_THAT(dense->kernel().value(), AllClose({1, 1}, {1.4}));
  CHECK_THAT(model.predict(ones({70, 1})), AllClose(full({70, 1}, 2.8)));
}

TEST_CASE("what the forward function captures gets its usual gradient, once", "[autograd]") {
  const Variable w(scalar(3.0F));
  const auto scaled =
      custom_gradient([&](const Tensor& x) { return w * x; }, [](const Tensor&, const Tensor& dy) { return dy; });
  const auto of_weight = [&](const Tensor& x) {
    GradientTape tape;
    return tape.gradient(scaled(x), w);
  };
  CHECK_THAT(of_weight(scalar(5.0F)), AllClose({}, {5}));
  CHECK_THAT(grad(scaled)(scalar(5.0F)), AllClose({}, {1}));
  CHECK_ERROR(grad(of_weight)(scalar(5.0F)), StateError, "custom_gradient", "argument");
}

TEST_CASE("a backward function may read a variable, except in a traced loop", "[autograd]") {
  const Variable strength(scalar(2.0F), {.name = "strength", .trainable = false});
  const auto scaled = custom_gradient([](const Tensor& x) { return x; },
                                      [&](const Tensor&, const Tensor& dy) { return dy * strength; });
  const auto slope = function(grad(scaled));
  CHECK_THAT(slope(scalar(1.0F)), AllClose({}, {2}));
  strength += 1;
  CHECK_THAT(slope(scalar(1.0F)), AllClose({}, {3}));
  const auto twice = grad([&](Tensor v) {
    for ([[maybe_unused]] const Tensor& t : loop(2, v)) v = scaled(v);
    return v;
  });
  CHECK_THAT(twice(scalar(1.0F)), AllClose({}, {9}));
  CHECK_ERROR(function(twice)(scalar(1.0F)), TraceError, "strength", "loop");
}

TEST_CASE("a backward function that gives the wrong tensors is named", "[autograd]") {
  const auto giving = [](const Tensors& gradients) {
    return grad(custom_gradient([](const Tensor& x) { return sum(x); },
                                [=](const Tensor&, const Tensor&) { return gradients; }))(ones({2}));
  };
  CHECK_THAT(giving({Tensor()}), AllClose(zeros({2})));
  CHECK_ERROR(giving({}), ValueError, "custom_gradient", "expected 1", "got 0");
  CHECK_ERROR(giving({ones({3})}), ShapeError, "custom_gradient", "float32[3]", "float32[2]");
}

TEST_CASE("no gradient passes through no_grad, also in a traced loop", "[autograd]") {
  const auto slope = grad([](Tensor v) {
    for ([[maybe_unused]] const Tensor& t : loop(2, v)) v *= no_grad([&] { return v + 0; });
    return v;
  });
  CHECK_THAT(slope(scalar(3.0F)), AllClose({}, {27}));
  CHECK_THAT(function(slope)(scalar(3.0F)), AllClose({}, {27}));
  const Variable w(scalar(3.0F));
  GradientTape tape;
  const Tensor loss = w * w;
  no_grad([&] { w -= tape.gradient(loss, w); });
  CHECK(w.item<float>() == -3);
}

TEST_CASE("a tape may start or end inside no_grad", "[autograd]") {
  const Variable w(scalar(3.0F));
  GradientTape outer;
  std::optional<GradientTape> inner(std::in_place);
  no_grad([&] { no_grad([&] { inner.reset(); }); });
  const Tensor twice = w * 2;
  no_grad([&] { inner.emplace(); });
  const Tensor loss = twice * w;
  CHECK_THAT(inner->gradient(loss, w), AllClose({}, {6}));
  CHECK_THAT(outer.gradient(loss, w), AllClose({}, {12}));
}

}  // namespace
}  // namespace tinyml::testing
