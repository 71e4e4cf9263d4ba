// A short use of much of the library, for the programs that try it in odd places.
#pragma once
#include <cmath>
#include <vector>

#include "tinyml/core/creation.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/runner.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::testing {

/// Makes, copies, trains, profiles and runs a model, on several threads. Returns whether the results are right.
inline bool exercise_library() {
  set_num_threads(2);
  const Model model =
      Sequential(Input({.shape = {64}}), layers::Dense({.units = 256}), layers::Dense({.units = 1})).clone();
  static_cast<void>(model.get_layer(0)->config());
  model.compile({.optimizer = "sgd", .loss = "mse", .metrics = {"mae"}});
  const Tensor x = full({256, 64}, 0.1);
  model.fit(x, full({256, 1}, 2), {.batch_size = 256, .epochs = 100, .verbose = 0});

  Profiler profiler;
  const float eager = [&] {
    const Profiler::Step step = profiler.record();
    return model(x).at<float>({0, 0});
  }();
  Runner runner(model, {1, 64});
  std::vector<float> y(1);
  const auto learned = [](float value) { return std::abs(value - 2) < 0.01f; };
  return runner.run(x.values<float>().first(64), y) == RunStatus::ok && learned(y[0]) && learned(eager) &&
         learned(model.predict(x).at<float>({0, 0})) && profiler.profile().root.total.float_ops > 0 &&
         !profiler.advise().empty();
}

}  // namespace tinyml::testing
