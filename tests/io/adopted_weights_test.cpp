// A variable that a layer reads without having added it is saved, and a file without it still loads.
#include "support/check_op.hpp"
#include "support/ops_layer.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {

TEST_CASE("weights saved without a variable that a layer reads load, as version 1.0 wrote them", "[io]") {
  const auto scaled_by = [](const auto& factor) {
    const LayerHandle scale = make<OpsLayer>({[factor](const Tensor& x) { return x * factor; }});
    return Sequential(Input({.shape = {2}}), layers::Dense({.units = 3}), scale);
  };
  const TempDirectory folder;
  const Tensor x = uniform_data({4, 2});
  const Model without = scaled_by(2.0);
  save_weights(without, folder.file("without.weights.h5"));
  const Model with = scaled_by(Variable(scalar(2.0f)));
  REQUIRE(with.weights().size() == 3);
  load_weights(with, folder.file("without.weights.h5"));
  CHECK_THAT(with.predict(x), AllClose(without.predict(x)));

  CHECK_ERROR(with.clone(), StateError, "the same variable");

  save_weights(with, folder.file("with.weights.h5"));
  const Model other = scaled_by(Variable(scalar(5.0f)));
  load_weights(other, folder.file("with.weights.h5"));
  CHECK_THAT(other.predict(x), AllClose(without.predict(x)));
}

}  // namespace tinyml::testing
