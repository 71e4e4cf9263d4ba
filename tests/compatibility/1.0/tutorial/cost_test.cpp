// cost_test.cpp
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#include <tinyml/io.hpp>
#include <tinyml/testing.hpp>
#include <tinyml/tinyml.hpp>
using namespace tinyml::testing;

TEST_CASE("the classifier stays cheap") {
  const tinyml::Model model = tinyml::load_model("stripes.keras");
  const tinyml::Tensor image = tinyml::zeros({1, 12, 12, 1});
  const tinyml::ProfileTree tree = profile_of([&] { return model.predict(image); });

  CHECK_THAT(tree, StaysWithin({.float_ops = 200'000, .parameters = 2'000}));
  CHECK_THAT(tree, RanOnce("features"));
  CHECK_THAT(tree, AllocatesNothing());
}
