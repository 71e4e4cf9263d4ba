// Profiles of values: their ranges, the first that went bad, and the comparison of two runs.
#include <cmath>
#include <limits>

#include "profiler/profiles.hpp"
#include "support/data.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/testing.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;
using namespace std::chrono_literals;

constexpr ProfilerOptions with_values{.values = RecordedValues::summaries};

/// Calls `body` eagerly, or as a compiled function.
template <typename Body>
Tensor call_either_way(const Body& body, const Tensor& x) {
  return GENERATE(false, true) ? function(body)(x) : body(x);
}

TEST_CASE("each node has the range and the mean of its outputs, over all steps", "[profiler]") {
  const auto body = [](const Tensor& x) { return relu(add(multiply(x, 2, "doubled"), 1, "shifted"), "cut"); };
  const auto compiled = function(body);
  const bool eager = GENERATE(false, true);
  const Tensor x = tensor({-2.0f, 0.0f, 5.0f});
  static_cast<void>(compiled(x));
  Profiler profiler(with_values);
  for (const Tensor& input : {x, x + 1}) record_step(profiler, [&] { return eager ? body(input) : compiled(input); });
  const ProfileTree tree = profiler.profile();
  CHECK(tree.at("doubled").values == std::vector<ValueSummary>{{.finite = 6, .least = -4, .greatest = 12, .mean = 3}});
  CHECK(profiler.profile(View::scope, {.step = 0}).at("cut").values.front().mean == Approx(4));
  CHECK_FALSE(tree.first_bad);
  CHECK_THAT(tree, IsFinite());
  CHECK_THAT(to_string(tree), Contains("-4 to 12, mean 3"));
  CHECK(Profiler::deserialize(profiler.serialize()).profile() == tree);

  const ProfileTree plain = testing::profile_of([&] { return compiled(x); });
  CHECK_FALSE(plain.at("shifted").fused_into.empty());
  CHECK_THAT(is_finite(plain).message, Contains("no values"));
  CHECK(compiled.trace_count() == 1);
}

TEST_CASE("a NaN is traced to the infinity that it came of, and not to a harmless one", "[profiler]") {
  constexpr int line = __LINE__ + 3;
  const auto body = [](const Tensor& x) {
    const Tensor masked = softmax(where(x > 0, x, -std::numeric_limits<float>::infinity(), "mask"));
    const Tensor logs = log(x, "logs");
    return sum(multiply(reshape(logs, {1, 2}), masked, "product"));
  };
  Profiler profiler(with_values);
  record_step(profiler, [&] { return call_either_way(body, tensor({0.0f, 1.0f})); });
  const ProfileTree tree = profiler.profile();
  REQUIRE(tree.first_bad);
  CHECK(tree.first_bad->node == "logs");
  CHECK(tree.first_bad->first_nan == "product");
  CHECK(tree.first_bad->source.line == line);
  CHECK(tree.at("logs").values.front().infinities == 1);
  CHECK(tree.at("product").values.front().nans == 1);
  CHECK_THAT(is_finite(tree).message, Contains(fmt::format("'logs' gave an infinity, at values_test.cpp:{}", line)));
  CHECK_THAT(tree, IsFinite("Softmax") && !IsFinite("mask"));
  check_adds_up(tree);
}

TEST_CASE("a NaN is found in a gradient, in a loop, in an input and in a weight", "[profiler]") {
  const auto first_bad = [](const auto& work) {
    Profiler profiler({.max_bytes = 0, .values = RecordedValues::summaries});
    record_step(profiler, work);
    record_step(profiler, [] { return negative(ones({1})); });
    return profiler.profile().first_bad.value_or(BadValue()).node;
  };
  const auto slope = [](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(sum(sqrt(x, "root") * 0), x);
  };
  CHECK_THAT(first_bad([&] { return function(slope)(zeros({2})); }), Catch::StartsWith("gradients/root_grad/"));
  CHECK_THAT(first_bad([&] { return slope(zeros({2})); }), Catch::StartsWith("gradients/root_grad/"));
  const auto roots = function([](const Tensor& x) {
    Tensor y = x;
    for ([[maybe_unused]] const Tensor& turn : loop(5, y)) y = sqrt(y - 1, "root");
    return y;
  });
  CHECK_THAT(first_bad([&] { return roots(full({64, 8}, 5.0f)); }), Catch::EndsWith("root"));

  const Model model = small_network();
  const float nan = std::nanf("");
  CHECK(first_bad([&] { return model.predict(full({2, 256}, nan)); }) == "Placeholder");
  model.weights()[2].assign(full({512, 4}, nan));
  CHECK(first_bad([&] { return model.predict(ones({2, 256})); }) == "last/kernel");
}

/// Its tuned kernel is off by a hundredth.
struct Sloppy {
  static constexpr std::string_view name = "Sloppy";
  static TensorSpec infer(SpecSpan inputs) { return inputs.front(); }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static void scale(const KernelCall& call, float factor) {
    for (std::int64_t i = 0; i < call.output().size(); ++i)
      call.output().data<float>()[i] = factor * call.input().data<float>()[i];
  }
  static void run(const KernelCall& call) { scale(call, 1.01f); }
  static void reference(const KernelCall& call) { scale(call, 1); }
};

TEST_CASE("two runs are compared node by node, with the error that each adds", "[profiler]") {
  const Tensor x = uniform_data({8, 8}, 1, 1, 2);
  const auto body = function([](const Tensor& a) {
    return negative(transpose(tinyml::apply(Sloppy{}, matmul(a, a, "before"), "sloppy")), "after");
  });
  const auto record_on = [&](Kernels kernels) {
    set_kernels(kernels);
    Profiler profiler({.values = RecordedValues::elements});
    record_step(profiler, [&] { return body(x); });
    return profiler;
  };
  const Profiler reference = record_on(Kernels::reference);
  const Profiler tuned = record_on(Kernels::tuned);
  const ValueComparison comparison = compare_values(tuned, reference);
  REQUIRE(comparison.worst() != nullptr);
  CHECK(comparison.worst()->name == "sloppy");
  CHECK(comparison.worst()->added_error == Approx(0.01).epsilon(1e-3));
  CHECK(comparison.find("before")->error < 1e-6);
  CHECK(comparison.find("after")->error == Approx(0.01).epsilon(1e-3));
  CHECK(comparison.find("after")->added_error == 0);
  CHECK(comparison.unmatched.empty());
  CHECK_THAT(fmt::format("{}", comparison), Contains("1.0e-02  1.0e-02") && Contains("sloppy"));
  CHECK(compare_values(tuned, tuned).worst() == nullptr);
  CHECK_ERROR(compare_values(tuned, Profiler()), ValueError, "the reference", "RecordedValues::elements");
  CHECK_THAT(tuned.profile(), RunsNoReference());
  CHECK_THAT(runs_no_reference(reference.profile()).message, Contains("'before' took"));
}

TEST_CASE("a NaN that is made ahead on another thread is found", "[profiler]") {
  Profiler profiler(with_values);
  const auto augment = [](const Example& one) {
    return Example{{sqrt(cast(one.input(), DType::float32) - 1, "root")}};
  };
  record_step(profiler, [&] {
    Example example;
    const bool found = Dataset::range(3).map(augment).prefetch().pass(0).next(example);
    return found ? exp(example.input()) : Tensor();
  });
  CHECK_THAT(profiler.profile(), !IsFinite());
  CHECK(profiler.profile().first_bad.value_or(BadValue()).node == "_data/prefetch/map/root");
}

TEST_CASE("a bad weight is not blamed on an earlier mask, but on the update that made it", "[profiler]") {
  const Variable weight(ones({2}), {.name = "w"});
  const auto first_bad = [&](const auto& spoil) {
    weight.assign(ones({2}));
    Profiler profiler(with_values);
    record_step(profiler, spoil);
    record_step(profiler, [&] { return weight * 0; });
    return profiler.profile().first_bad.value_or(BadValue());
  };
  CHECK(first_bad([&] {
          static_cast<void>(log(zeros({2}), "mask"));
          weight.assign(full({2}, HUGE_VAL));
        }).node == "w");
  const BadValue overflow =
      first_bad([&] { optimizers::SGD({.learning_rate = 1e30}).apply({full({2}, 1e30)}, {weight}); });
  CHECK(overflow.step == 0);
  CHECK(overflow.source.file == __FILE__);
}

TEST_CASE("a sum that cancels to its rounding adds no error", "[profiler]") {
  const auto record_on = [](const Tensor& x) {
    Profiler profiler({.values = RecordedValues::elements});
    record_step(profiler, [&] { return square(sum(negative(x, "terms"))); });
    return profiler;
  };
  const ValueComparison comparison =
      compare_values(record_on(tensor({1.0f, -1.0000005f})), record_on(tensor({1.0f, -1.0000001f})));
  CHECK(comparison.find("Sum")->error > 1);
  CHECK(comparison.worst()->name == "terms");
}

}  // namespace
}  // namespace tinyml::profiler_test
