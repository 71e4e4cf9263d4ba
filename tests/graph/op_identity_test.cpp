// A user's op is merged with another, or its result kept, only where that cannot change the answer.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/variable.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/graph/loop.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::op_identity_test {

int runs = 0;

/// Adds what `shift` holds or points to, which its attributes leave out.
template <typename Shift>
struct Shifted {
  static constexpr std::string_view name = "Shifted";
  Shift shift;

  [[nodiscard]] Config attributes() const { return Config::object({{"kind", "sum"}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  void reference(const KernelCall& call) const {
    ++runs;
    if constexpr (std::is_same_v<Shift, float>) {
      *call.output().data<float>() = *call.input().data<float>() + shift;
    } else {
      *call.output().data<float>() = *call.input().data<float>() + shift[0];
    }
  }
};

template <typename Shift>
void check_told_apart(const Shift& five, const Shift& zero) {
  const Shifted<Shift> more{five};
  const Shifted<Shift> same{zero};
  const Tensor one = ones({1});
  CHECK(function([&](const Tensor& x) { return tinyml::apply(more, x) - tinyml::apply(same, x); })(one)
            .template item<float>() == 5);

  const auto repeated = function([&](const Tensor& x) {
    Tensor total = zeros({1});
    for ([[maybe_unused]] const Tensor& step : loop(3, total)) total += tinyml::apply(more, x) - tinyml::apply(same, x);
    return total;
  });
  CHECK(repeated(one).template item<float>() == 15);

  const Variable weight(one);
  const auto first = function([&](const Tensor& x) { return x * tinyml::apply(same, weight.value()); });
  const auto second = function([&](const Tensor& x) { return x * tinyml::apply(more, weight.value()); });
  CHECK(first(one).template item<float>() == 1);
  CHECK(second(one).template item<float>() == 6);
}

TEST_CASE("calls that differ in a member which the attributes leave out are told apart", "[graph]") {
  const std::vector<float> five{5};
  const std::vector<float> zero{0};
  check_told_apart(5.0f, 0.0f);
  check_told_apart(five, zero);
  check_told_apart(five.data(), zero.data());
}

TEST_CASE("equal calls of a user's op run once, and on a weight once for each assignment", "[graph]") {
  const Variable weight(ones({1}));
  const auto twice = function(
      [](const Tensor& x) { return tinyml::apply(Shifted<float>{2}, x) * tinyml::apply(Shifted<float>{2}, x); });
  const auto scaled = function([&](const Tensor& x) { return x * tinyml::apply(Shifted<float>{2}, weight.value()); });
  runs = 0;
  CHECK(twice(ones({1})).item<float>() == 9);
  CHECK(runs == 1);
  for (int call = 0; call < 3; ++call) CHECK(scaled(ones({1})).item<float>() == 3);
  CHECK(runs == 2);
  weight.assign(zeros({1}));
  CHECK(scaled(ones({1})).item<float>() == 2);
}

TEST_CASE("the result of an op that points to other memory is not kept between runs", "[graph]") {
  const Variable weight(ones({1}));
  const std::shared_ptr<float[]> table(new float[1]{2});
  const auto scaled = function([&](const Tensor& x) {
    return x * tinyml::apply(Shifted<const float*>{table.get()}, weight.value()) *
           tinyml::apply(Shifted<std::shared_ptr<float[]>>{table}, weight.value());
  });
  CHECK(scaled(ones({1})).item<float>() == 9);
  table[0] = 4;
  CHECK(scaled(ones({1})).item<float>() == 25);
}

}  // namespace tinyml::op_identity_test
