// An assignment that could only change a temporary does not compile.
#include <type_traits>

#include "support/matchers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::lost_assignments_test {

/// Whether an expression of this type can be assigned a value of its own kind, copied or moved.
template <typename Expression, typename Value = std::remove_cvref_t<Expression>>
constexpr bool assignable = std::is_assignable_v<Expression, const Value&> || std::is_assignable_v<Expression, Value>;

TEMPLATE_TEST_CASE("only a named handle can be assigned", "[model]", Tensor, Variable, LayerHandle, layers::Dense,
                   Model, Sequential) {
  STATIC_REQUIRE(assignable<TestType&>);
  STATIC_REQUIRE(std::is_nothrow_move_assignable_v<TestType>);
  STATIC_REQUIRE_FALSE(assignable<TestType>);
}

TEST_CASE("the parts of a tensor, a layer or a model cannot be replaced by assignment", "[model]") {
  Tensor x;
  Model model;
  layers::Dense dense({.units = 1});
  STATIC_REQUIRE_FALSE(assignable<decltype(x[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(x[x])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(dense->kernel())>);
  STATIC_REQUIRE_FALSE(assignable<decltype(dense->kernel().value())>);
  STATIC_REQUIRE_FALSE(assignable<decltype(dense->weights()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(dense->own_weights().front())>);
  STATIC_REQUIRE_FALSE(assignable<decltype(dense->get_weights()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.weights()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.trainable_weights()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.non_trainable_weights()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.get_weights()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.layers()[0])>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.get_layer(0))>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.get_layer(0).as<layers::Dense>())>);
  STATIC_REQUIRE_FALSE(assignable<decltype(model.optimizer().slot({}, "momentum"))>);
}

TEST_CASE("a loop can go over the values of a temporary", "[model]") {
  std::vector<float> seen;
  for (const float value : full({3}, 7).values<float>()) seen.push_back(value + full({3}, 1).at<float>({0}));
  CHECK(seen == std::vector{8.0f, 8.0f, 8.0f});
}

}  // namespace tinyml::lost_assignments_test
