// Nothing recurses once for each layer. depth_benchmark.cpp has the times.
#include "depth/deep_model.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {

TEST_CASE("a model of 10,000 layers is saved, loaded, traced, trained and profiled on a small stack", "[depth]") {
  const std::string name = GENERATE("model.keras", "model.json", "model.onnx");
  const TempDirectory folder;
  const Tensor x = uniform_data({2, 4});
  Tensor expected;
  Tensor predicted;
  std::vector<std::int64_t> parameters;
  on_small_stack([&] {
    const Model model = deep_model(10'000, 500, name == "model.json");
    expected = model(x);
    save_model(model, folder.file(name));
    const Model loaded = load_model(folder.file(name));
    predicted = loaded.predict_on_batch(x);
    if (name != "model.keras") return;

    loaded.compile({.optimizer = "sgd", .loss = "mse"});
    Profiler profiler;
    {
      const Profiler::Step step = profiler.record();
      loaded.train_on_batch(x, x);
    }
    const Profiler reread = Profiler::deserialize(profiler.serialize());
    for (const View view : {View::scope, View::graph, View::op}) {
      const ProfileOptions options{.account_type_regexes = {"_trainable_variables"}, .max_depth = 1'000'000};
      parameters.push_back(reread.profile(view, options).root.total.parameters);
    }
    static_cast<void>(to_string(reread.profile(View::code)));
  });
  // The roundings of 10,000 layers add up, in another order where ops are fused.
  CHECK_THAT(predicted, AllClose(expected, 1e-3));
  for (const std::int64_t count : parameters) CHECK(count == 20 * (4 * 4 + 4));
}

TEST_CASE("models that are nested as deep as the limit allows are loaded and run on a small stack", "[depth]") {
  const TempDirectory folder;
  Tensor predicted;
  on_small_stack([&] {
    LayerHandle inner = layers::ReLU();
    for (std::int64_t depth = 0; depth < file_limits().graph_depth; ++depth) {
      const Tensor x = Input({.shape = {2}});
      inner = Model(x, inner(x));
    }
    save_model(inner.as<Model>(), folder.file("nested.keras"));
    predicted = load_model(folder.file("nested.keras")).predict_on_batch(tensor({-1.0f, 2.0f}, {1, 2}));
  });
  CHECK_THAT(predicted, AllClose({1, 2}, {0, 2}, 0));
}

}  // namespace tinyml::testing
