// What a user does with public headers alone: exchanges data with xtensor, and defines an op. Faulty versions of that
// op show that check_op can fail.
#include <catch2/catch.hpp>
#include <cmath>

#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"
#include "tinyml/xtensor.hpp"

namespace tinyml::testing {
namespace {

enum class Flaw : std::uint8_t { none, kernel_tail, kernel_threads, strides, gradient, second_gradient };

/// scale * x^3.
struct ScaledCube {
  static constexpr std::string_view name = "ScaledCube";
  float scale = 1;
  Flaw flaw = Flaw::none;

  OpTraits traits() const { return {.strided_inputs = flaw == Flaw::strides}; }
  Config attributes() const { return Config::object({{"scale", scale}}); }
  TensorSpec infer(SpecSpan inputs) const {
    if (!is_floating(inputs[0].dtype)) throw TypeError("scaled_cube: expected a floating dtype, got {}", inputs[0]);
    return inputs[0];
  }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {3 * inputs[0].size()}; }

  template <typename T>
  void compute(const KernelCall& call) const {
    const auto x = as_xtensor<T>(call.input());
    auto y = as_xtensor<T>(call.output());
    xt::noalias(y) = static_cast<T>(scale) * x * x * x;
  }
  void reference(const KernelCall& call) const {
    call.input().dtype() == DType::float32 ? compute<float>(call) : compute<double>(call);
  }

  void run(const KernelCall& call) const {
    const float* x = call.input().data<float>();
    float* y = call.output().data<float>();
    // The flawed version reads the first element alone, which is in bounds whatever the strides.
    const std::int64_t step = call.input().is_contiguous() ? 1 : 0;
    call.workers.for_ranges(call.output().size(), 1, [&](IndexRange part) {
      for (std::int64_t i = part.begin; i < part.end; ++i) y[i] = scale * x[i * step] * x[i * step] * x[i * step];
    });
    if (flaw == Flaw::kernel_tail) y[call.output().size() - 1] += 0.001f;
    if (flaw == Flaw::kernel_threads && call.workers.count() > 1) y[0] = 0;
  }

  Tensors vjp(const Backward& backward) const {
    const Tensor& x = backward.input();
    const float factor = flaw == Flaw::gradient ? 3.003f : 3;
    return {backward.gradient() * (factor * scale) * x * (flaw == Flaw::second_gradient ? stop_gradient(x) : x)};
  }
};

std::string faults_of(Flaw flaw) {
  const auto op = [=](const Tensor& x) { return apply(ScaledCube{2, flaw}, x); };
  std::string all;
  for (const std::string& fault : find_op_faults(op, {uniform_data({3, 7}, 1, 0.5, 1)}, {.second_order = true})) {
    all += fault + "\n";
  }
  return all;
}

}  // namespace

TEST_CASE("a user's op runs, traces, differentiates and is recorded", "[ops][custom]") {
  const auto cube = [](const Tensor& x) { return apply(ScaledCube{.scale = 2}, x); };
  CHECK_THAT(cube(tensor({1.0f, -2.0f})), AllClose({2}, {2, -16}));
  CHECK_THAT(grad(grad(cube))(scalar(2.0)), AllClose(scalar(24.0)));
  CHECK_ERROR(cube(tensor({1})), TypeError, "scaled_cube", "int32");
  check_op(cube, {uniform_data({3, 7})}, {.second_order = true});

  const Tensor input = ones({5});
  TraceRecorder recorder;
  static_cast<void>(cube(input));
  const Trace trace = recorder.finish();
  REQUIRE_FALSE(trace.executions.empty());
  const NodeInfo& node = *trace.executions.back().node;
  CHECK(node.op_type == "ScaledCube");
  CHECK(node.float_ops == 15);
  CHECK(node.attributes.at("scale").as_real() == 2);
}

TEST_CASE("check_op finds each kind of fault", "[ops][custom]") {
  using Catch::Contains;
  CHECK(faults_of(Flaw::none).empty());
  CHECK_THAT(faults_of(Flaw::kernel_tail),
             Contains("kernel on 1 thread") && Contains("traced") && Contains("element 20"));
  CHECK_THAT(faults_of(Flaw::kernel_threads), Contains("kernel on 3 threads") && !Contains("kernel on 1 thread"));
  CHECK_THAT(faults_of(Flaw::strides), Contains("strided inputs") && !Contains("kernel on"));
  CHECK_THAT(faults_of(Flaw::gradient), Catch::StartsWith("gradient of input 0"));
  CHECK_THAT(faults_of(Flaw::second_gradient), Catch::StartsWith("second gradient of input 0"));
}

TEST_CASE("AllClose tells tensors apart by dtype, shape and value", "[ops][custom]") {
  const Tensor x = tensor({1.0f, NAN, INFINITY});
  CHECK_THAT(x, AllClose(tensor({1.000001f, NAN, INFINITY})));
  CHECK_THAT(x, !AllClose(tensor({1.001f, NAN, INFINITY})));
  CHECK_THAT(x, !AllClose(tensor({1.0f, 0.0f, INFINITY})));
  CHECK_THAT(x, !AllClose(tensor({1.0f, NAN, -INFINITY})));
  CHECK_THAT(x, !AllClose(converted(x, DType::float64)));
  CHECK_THAT(x, !AllClose(reshape(x, {1, 3})));
  CHECK_THAT(tensor({1, 2}), !AllClose(tensor({1, 3})));
}

TEST_CASE("any xtensor expression becomes a tensor", "[xtensor]") {
  const xt::xarray<float, xt::layout_type::column_major> values = {{1, 2, 3}, {4, 5, 6}};
  CHECK_THAT(from_xtensor(values * 2.0f), AllClose(tensor<float>({2, 4, 6, 8, 10, 12}, {2, 3})));
  CHECK_THAT(from_xtensor(xt::view(values, xt::all(), 1) > 3.0f), AllClose(tensor({false, true})));
  CHECK_THAT(from_xtensor(xt::xarray<short>(7)), AllClose(scalar<std::int64_t>(7)));
}

TEST_CASE("as_xtensor follows strides without a copy, and keeps the elements alive", "[xtensor]") {
  const Tensor x = reshape(arange(6, DType::float32), {2, 3});
  CHECK(&as_xtensor<float>(x)(1, 2) == &x.values<float>()[5]);
  for (const Tensor& view : {x, transpose(x), flip(x), slice(x, {{1}, {.step = -2}}), broadcast_to(x[0], {2, 3}),
                             x[1][1], slice(x, {{0, 0}}), strided_copy(x)}) {
    CHECK_THAT(from_xtensor(as_xtensor<float>(view)), AllClose(view, 0));
    CHECK_THAT(from_xtensor(xt::xarray<float>(as_xtensor<float>(view) + 0.0f)), AllClose(view, 0));
  }

  std::shared_ptr<float> owner = std::make_shared<float>(3.0f);
  const std::weak_ptr<float> watcher = owner;
  {
    const auto view = as_xtensor<float>(borrow(owner.get(), {1}, owner));
    owner.reset();
    REQUIRE_FALSE(watcher.expired());
    CHECK(view(0) == 3.0f);
  }
  CHECK(watcher.expired());
  CHECK_ERROR(as_xtensor<float>(tensor({1})), TypeError, "float32", "int32");
}

}  // namespace tinyml::testing
