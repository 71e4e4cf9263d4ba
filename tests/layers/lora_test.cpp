// LoRA: its weights, its graphs, clones and files. Keras's numbers are in the fixtures `lora_*` and `fit_runs/lora`.
#include "io/case_arrays.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/profiler.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::lora_test {

using testing::AllClose;
using testing::normal_data;

const std::filesystem::path keras_runs = std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/fit_runs";
const layers::LoraOptions active{.lora_alpha = 3, .b_initializer = initializers::RandomNormal{.stddev = 0.3}};

Model every_kind() {
  const Tensor ids = Input({.shape = {6}, .dtype = DType::int32});
  const Tensor x =
      layers::Conv1D({.filters = 4, .kernel_size = 2})(layers::Embedding({.input_dim = 9, .output_dim = 4})(ids));
  return {ids, layers::Dense({.units = 3})(layers::MultiHeadAttention({.num_heads = 2, .key_dim = 3})({x, x}))};
}

void for_each_lora(const Model& model, FunctionRef<void(layers::Lora&)> visit) {
  for (const LayerHandle& layer : model->nested_layers()) {
    if (auto* const lora = dynamic_cast<layers::Lora*>(&*layer)) visit(*lora);
  }
}

Model adapted_model() {
  Model model = every_kind();
  for_each_lora(model, [](layers::Lora& lora) { lora.enable_lora(2, active); });
  return model;
}

Tensor some_ids() { return reshape(mod(arange(12, DType::int32) * 7, 9), {2, 6}); }

std::int64_t float_ops_of_warm_call(const Model& model) {
  const Tensor ids = some_ids();
  static_cast<void>(model.predict_on_batch(ids));
  Profiler profiler;
  {
    const auto step = profiler.record();
    static_cast<void>(model.predict_on_batch(ids));
  }
  return profiler.profile(View::scope).root.total.executed_float_ops;
}

TEST_CASE("LoRA adds a scaled product to a frozen kernel", "[lora]") {
  const layers::Dense dense(
      {.units = 2, .kernel_initializer = initializers::Identity{}, .lora_rank = 1, .lora_alpha = 3});
  const Tensor x = tensor({1.0f, 2.0f}, {1, 2});
  CHECK_THAT(dense(x), AllClose(x));
  dense->lora_a().assign(tensor({1.0f, 1.0f}, {2, 1}));
  dense->lora_b().assign(tensor({1.0f, -1.0f}, {1, 2}));
  CHECK_THAT(dense(x), AllClose({1, 2}, {10, -7}));
  CHECK(dense->config().at("lora_alpha") == 3);

  dense->set_trainable(false);
  dense->set_trainable(true);
  CHECK_FALSE(dense->kernel().trainable());
  CHECK(dense->trainable_weights().size() == 3);

  dense->merge_lora();
  CHECK_THAT(dense(x), AllClose({1, 2}, {10, -7}));
  CHECK(dense->trainable_weights().size() == 2);
  CHECK(dense->config().find("lora_rank") == nullptr);
  CHECK_THAT(dense.clone()(x), AllClose({1, 2}, {10, -7}));
}

TEST_CASE("compiled inference does as much work with LoRA as without, and follows the factors", "[lora]") {
  const Model model = every_kind();
  const Tensor before = model.predict(some_ids());
  const std::int64_t float_ops = float_ops_of_warm_call(model);
  for_each_lora(model, [](layers::Lora& lora) { lora.enable_lora(2, active); });
  CHECK(float_ops > 0);
  CHECK(float_ops_of_warm_call(model) == float_ops);
  CHECK_THAT(model.predict(some_ids()), AllClose(model(some_ids()), 1e-4));
  CHECK_THAT(model.predict(some_ids()), !AllClose(before, 1e-3));
  CHECK_THAT(model.clone().predict(some_ids()), AllClose(model(some_ids()), 1e-4));
  for_each_lora(model, [](layers::Lora& lora) { lora.lora_b().assign(0 * lora.lora_b()); });
  CHECK_THAT(model.predict(some_ids()), AllClose(before, 1e-4));
}

TEST_CASE("the factors have the same gradients when a graph merges them ahead", "[lora]") {
  const Model model = adapted_model();
  const auto gradients = [&](const Tensor& ids) {
    GradientTape tape;
    return tape.gradient(sum(square(model(ids))), model.trainable_weights());
  };
  const Tensors expected = gradients(some_ids());
  const Tensors actual = function(gradients)(some_ids());
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], 1e-3));
}

TEST_CASE("files hold the merged weights, and training goes on from ours", "[lora]") {
  const Model model = adapted_model();
  const Tensor y = normal_data({2, 5, 3});
  model.compile({.optimizer = optimizers::Adam({.learning_rate = 0.01}), .loss = "mse"});
  model.train_on_batch(some_ids(), y);
  const Tensor expected = model.predict(some_ids());
  const testing::TempDirectory folder;

  SECTION("with the optimizer, exactly") {
    save_model(model, folder.file("a.keras"));
    const Model loaded = load_model(folder.file("a.keras"), {.warn = [](std::string_view text) { FAIL(text); }});
    for (const Model& each : {model, loaded}) each.train_on_batch(some_ids(), y);
    CHECK_THAT(loaded.predict(some_ids()), AllClose(model.predict(some_ids()), 0));
  }
  SECTION("without it, from the merged weights") {
    save_model(model, folder.file("a.keras"), {.include_optimizer = false});
    const Model loaded = load_model(folder.file("a.keras"));
    CHECK_THAT(loaded.predict(some_ids()), AllClose(expected, 1e-4));
    loaded.compile({.optimizer = "sgd", .loss = "mse"});
    loaded.train_on_batch(some_ids(), y);
    for_each_lora(loaded, [](layers::Lora& lora) { CHECK(max(abs(lora.lora_b())).item<float>() > 0); });
  }
  SECTION("weights fit a model with LoRA or without") {
    save_weights(model, folder.file("a.weights.h5"));
    for (const Model& other : {every_kind(), adapted_model()}) {
      load_weights(other, folder.file("a.weights.h5"));
      CHECK_THAT(other.predict(some_ids()), AllClose(expected, 1e-4));
    }
  }
  SECTION("in other formats") {
    save_model(model, folder.file("a.onnx"));
    CHECK_THAT(load_model(folder.file("a.onnx")).predict(some_ids()), AllClose(expected, 1e-4));
    CHECK_ERROR(save_model(model, folder.file("a.h5")), ValueError, "no LoRA", "merge_lora", "query");
    for_each_lora(model, [](layers::Lora& lora) { lora.merge_lora(); });
    save_model(model, folder.file("a.h5"));
    CHECK_THAT(load_model(folder.file("a.h5")).predict(some_ids()), AllClose(expected, 1e-4));
  }
}

TEST_CASE("every layer trains after a load of merged weights", "[lora]") {
  const auto check_trains = [](const Model& model, const Tensor& x) {
    model.compile({.optimizer = "sgd", .loss = "mse"});
    model.train_on_batch(x, model.predict(x) + 1);
    for_each_lora(model, [](layers::Lora& lora) {
      if (lora.lora_enabled()) CHECK(max(abs(lora.lora_b())).item<float>() > 0);
    });
  };
  SECTION("from Keras's file") {
    const std::string name = GENERATE("lora", "lora_ema");
    const std::filesystem::path folder = keras_runs / name;
    const Model model = load_model(folder / "start.keras");
    const Tensors again = load_model(folder / "start.keras").get_weights();
    for (std::size_t i = 0; i < again.size(); ++i) CHECK_THAT(model.weights()[i].value(), AllClose(again[i], 0));
    check_trains(model, testing::case_array(folder, "input"));
  }
  SECTION("into a model that was made without initializers") {
    const testing::TempDirectory folder;
    const Model plain = every_kind();
    save_weights(plain, folder.file("a.weights.h5"));
    const SkipInitializers skip;
    const Model model = adapted_model();
    load_weights(model, folder.file("a.weights.h5"));
    CHECK_THAT(model.predict(some_ids()), AllClose(plain.predict(some_ids()), 1e-4));
    check_trains(model, some_ids());
  }
}

TEST_CASE("the averages in Keras's file do not add the merged factors again", "[lora]") {
  const Model model = load_model(keras_runs / "lora_ema/start.keras");
  for_each_lora(model, [&](layers::Lora& lora) {
    CHECK_THAT(model.optimizer().moving_average(lora.lora_a()).value(), AllClose(lora.lora_a(), 0));
    CHECK(max(abs(model.optimizer().moving_average(lora.lora_b()))).item<float>() == 0);
  });
}

TEST_CASE("training with accumulation and averages goes on after merge_lora", "[lora]") {
  const Model model = every_kind();
  const Tensor y = normal_data({2, 5, 3});
  model.compile({.optimizer = optimizers::SGD({.use_ema = true, .gradient_accumulation_steps = 2}), .loss = "mse"});
  const auto fit = [&] { model.fit(some_ids(), y, {.epochs = 4, .verbose = 0}); };
  fit();
  for_each_lora(model, [](layers::Lora& lora) { lora.enable_lora(2, active); });
  fit();
  const Tensor expected = model.predict(some_ids());
  for_each_lora(model, [](layers::Lora& lora) { lora.merge_lora(); });
  model.optimizer().set_learning_rate(0);
  fit();
  CHECK_THAT(model.predict(some_ids()), AllClose(expected, 1e-4));
}

TEST_CASE("LoRA is refused where Keras refuses it", "[lora]") {
  CHECK_ERROR(layers::Dense({.units = 2})->enable_lora(1), StateError, "not built");
  CHECK_ERROR(layers::Dense({.units = 2, .lora_rank = -1}), ValueError, "lora_rank", "-1");
  CHECK_ERROR(layers::Dense({.units = 2, .kernel_constraint = constraints::NonNeg{}, .lora_rank = 1})(ones({1, 2})),
              ValueError, "constraint");
  const layers::Dense dense({.units = 2, .lora_rank = 1});
  static_cast<void>(dense(ones({1, 2})));
  CHECK_ERROR(dense->enable_lora(1), StateError, "already");
}

}  // namespace tinyml::lora_test
