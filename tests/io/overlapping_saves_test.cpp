// A save or a load that overlaps another thread's use of the model takes all its weights from one moment.
#include <atomic>
#include <thread>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::overlapping_saves_test {

/// At an input of 1, each output is twice the value. Training changes all weights alike.
Model model_of_equal_weights(double value) {
  const Tensor in = Input({.shape = {1}, .name = "in"});
  Tensors outputs;
  for (int i = 0; i < 8; ++i) {
    outputs.push_back(layers::Dense({.units = 1,
                                     .kernel_initializer = initializers::Constant{value},
                                     .bias_initializer = initializers::Constant{value},
                                     .name = fmt::format("part_{}", i)})(in));
  }
  return {in, outputs};
}

bool is_whole(const Model& model) {
  const Tensor all = concatenate(model.predict_all(ones({1, 1})));
  return max(all).item<float>() == min(all).item<float>();
}

TEST_CASE("a model that is saved while it trains is saved between two steps", "[io][threads]") {
  const std::string name = GENERATE("m.keras", "m.h5", "m.json", "m.onnx", "m.weights.h5", "m.safetensors");
  CAPTURE(name);
  const testing::TempDirectory folder;
  const Model model = model_of_equal_weights(1000);
  model.compile({.optimizer = "sgd", .loss = "mae"});
  std::atomic<int> steps = 0;
  const std::jthread trainer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++steps) model.train_on_batch(ones({1, 1}), Tensors(8, zeros({1, 1})));
  });
  while (steps == 0) std::this_thread::yield();
  for (int round = 0; round < 5; ++round) {
    Model loaded = model_of_equal_weights(0);
    if (name == "m.weights.h5" || name == "m.safetensors") {
      save_weights(model, folder.file(name));
      load_weights(loaded, folder.file(name));
    } else {
      save_model(model, folder.file(name));
      loaded = load_model(folder.file(name));
    }
    CHECK(is_whole(loaded));
  }
}

TEST_CASE("a predict sees all the weights that another thread loads, or none", "[io][threads]") {
  const testing::TempDirectory folder;
  save_weights(model_of_equal_weights(1), folder.file("1.weights.h5"));
  save_weights(model_of_equal_weights(2), folder.file("2.weights.h5"));
  const Model model = model_of_equal_weights(0);
  std::atomic<bool> done = false;
  const std::jthread loader([&] {
    for (int round = 0; round < 10; ++round)
      load_weights(model, folder.file(fmt::format("{}.weights.h5", 1 + round % 2)));
    done = true;
  });
  int torn = 0;
  while (!done) torn += is_whole(model) ? 0 : 1;
  CHECK(torn == 0);
}

}  // namespace tinyml::overlapping_saves_test
