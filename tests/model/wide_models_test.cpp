// Models with a thousand outputs or inputs, whose first step must not take the square of that in time.
#include "support/matchers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/model/model.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::wide_models_test {

TEST_CASE("a model with a thousand branches trains each of them", "[model]") {
  constexpr int count = 1000;
  const bool joined = GENERATE(false, true);
  Tensors inputs;
  Tensors branches;
  for (int i = 0; i < count; ++i) {
    if (joined || i == 0) inputs.push_back(Input({.shape = {1}}));
    const layers::Dense dense({.units = 1, .use_bias = false, .kernel_initializer = initializers::Constant{i + 1.0}});
    branches.push_back(dense(inputs.back()));
  }
  const Model model(inputs, joined ? Tensors{layers::Concatenate()(branches)} : branches);
  // One output has the mean of the branches' errors as its loss, and many have their sum.
  model.compile({.optimizer = optimizers::SGD({.learning_rate = joined ? count : 1.0}), .loss = "mae"});
  const Tensors x(inputs.size(), ones({32, 1}));
  const Tensors y(joined ? 1 : count, zeros({32, joined ? count : 1}));
  const BatchLogs logs = model.train_on_batch(x, y);
  CHECK(logs.loss == Approx((count + 1) / 2.0 * (joined ? 1 : count)));
  CHECK(logs.logs().size() == (joined ? 1 : count + 1));
  CHECK_THAT(flatten(stack(model.get_weights())), testing::AllClose(cast(arange(count), DType::float32)));
}

}  // namespace tinyml::wide_models_test
